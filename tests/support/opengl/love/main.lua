-- As ../script.h. It counts its own swaps.
local frame = 0
local swaps = 0
local present = love.graphics.present

function love.graphics.present()
    swaps = swaps + 1
    present()
end

function love.load()
    love.window.setMode(160, 120)
end

function love.update()
    love.timer.sleep((frame == 60 or frame == 100) and 0.4 or 0.005)
    if frame == 40 or frame == 80 then
        local deadline = love.timer.getTime() + 0.4
        repeat until love.timer.getTime() >= deadline
    end
    frame = frame + 1
    if frame == 130 then
        love.event.quit()
    end
end

function love.quit()
    print("swaps: " .. swaps)
end
