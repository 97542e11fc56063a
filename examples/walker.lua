-- The simplest walker (Garcia, Chatterjee, Ruina and Coleman 1998) goes down a slope with no motor.
-- Its gait is a periodic orbit from one heel strike to the next, and limps on steeper slopes.
local lg = require "lagrange"
local ddt, sin, cos = lg.ddt, lg.sin, lg.cos

-- The feet are light. `stance` is from the slope's normal, and `swing` is between the legs.
local m = lg.model()
local slope = m:parameter{ name = "slope", value = 0.009 }
local stance = m:coordinate{ name = "stance", value = 0.2, rate = -0.2 }
local swing = m:coordinate{ name = "swing", value = 0.4, rate = -0.016 }
m:lagrangian((ddt(stance)^2 + ddt(swing)^2) / 2 - cos(stance - slope))
m:force(swing, sin(stance - slope) + (ddt(stance)^2 - cos(stance - slope)) * sin(swing))

-- The legs change roles at a strike. The foot's scuff in mid-stride is passed over.
local kept = cos(2 * stance)
local strike = m:event{
  when = swing - 2 * stance, direction = "rising", only_if = -0.05 - stance,
  action = { set = { [stance] = -stance, [ddt(stance)] = kept * ddt(stance),
                     [swing] = -swing, [ddt(swing)] = kept * (1 - kept) * ddt(stance) } },
}

local gait = m:periodic{ section = strike }
local gaits = m:continuation{ parameter = slope, to = 0.019, section = strike, set = gait.values }
print(gait)
print(gaits)

local steps = m:run{ duration = 2.99 * gait.period, set = gait.values }
lg.figure{
  { { steps, stance, label = "stance leg" }, { steps, stance - swing, label = "swinging leg" },
    ylabel = "angle (rad)" },
  { { gaits, stance }, xlabel = "slope (rad)", ylabel = "stance angle at a strike" },
  output = "walker.png",
}
