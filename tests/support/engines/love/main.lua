-- A LÖVE game whose main thread spins five times for 200 ms, and then for FREEZE_SECONDS.
local frame = 0

local function spin(seconds)
    local deadline = love.timer.getTime() + seconds
    repeat until love.timer.getTime() >= deadline
end

function love.load()
    love.window.setMode(160, 120)
end

function love.update()
    frame = frame + 1
    love.timer.sleep(0.01)
    if frame == 400 then
        spin(tonumber(os.getenv("FREEZE_SECONDS") or "0"))
    elseif frame == 420 then
        love.event.quit()
    elseif frame >= 150 and frame % 50 == 0 then
        spin(0.2)
    end
end

function love.draw()
    love.graphics.rectangle("fill", frame % 160, 50, 10, 10)
end
