function love.conf(settings)
    settings.window = nil
    settings.modules.audio = false
    settings.modules.sound = false
end
