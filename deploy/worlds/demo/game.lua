-- The demo game: talk, collect coins and hunt wolves, for a score that is kept between sessions.
-- docs/scripting.md explains the calls. Messages are JSON objects:
--
--   from a client  {"type": "say", "text": ...}
--   to a client    {"type": "chat", "from": ..., "text": ...}
--                  {"type": "score", "score": ...}
--                  {"type": "notice", "text": ...}
--
-- A player's public data is {"score": ...}, with a "colour" if its token claims one.

local PLAYER, WOLF, COIN = 0, 1, 2 -- Kinds, which tell a client what to draw.

local SAY_BYTES_MAX, SAY_PAUSE = 200, 0.25
local COIN_REACH, COIN_POINTS = 1.5, 1
local WOLF_SIGHT, WOLF_PURSUIT, WOLF_LEASH, WOLF_POINTS = 14, 40, 70, 5
local BITE_REACH, BITE_DAMAGE, BITE_PAUSE = 2.5, 6, 1

local on = roam.on
local signals, timers = {}, {}

function on.signal(self, name, value, sender)
  signals[name](self, value, sender)
end

function on.timer(self, name)
  timers[name](self)
end

-- Players ----------------------------------------------------------------------------------------

local function notify(player, text)
  player:send{type = "notice", text = text}
end

local function show_score(self)
  local colour = self.claims.colour
  if type(colour) ~= "string" or not colour:match("^#%x%x%x%x%x%x$") then colour = nil end
  local score = self.data.score or 0
  self:set_public{score = score, colour = colour}
  self:send{type = "score", score = score}
end

function on.join(self)
  notify(self, "Welcome. Coins lie about the town, and wolves hunt outside its gates.")
  show_score(self)
end

function signals.reward(self, points)
  self.data.score = (self.data.score or 0) + points
  show_score(self)
end

-- A client can send anything, so nothing about it is taken for granted.
function on.message(self, text)
  local message = roam.from_json(text)
  if type(message) ~= "table" or message.type ~= "say" or type(message.text) ~= "string" then
    return
  end
  local said = message.text:gsub("%c", " ")
  if #said > SAY_BYTES_MAX then return notify(self, "That is too long to say.") end
  -- A few lines at once are fine, but not a flood.
  local quiet_at = math.max(self.data.quiet_at or 0, roam.time())
  if quiet_at > roam.time() + 8 * SAY_PAUSE then return notify(self, "Not so fast.") end
  self.data.quiet_at = quiet_at + SAY_PAUSE
  self:broadcast{type = "chat", from = self.name, text = said}
end

function on.leave_zone(self, zone)
  if self.is_player and zone == "town" then notify(self, "Beyond the walls, mind the wolves.") end
end

-- Coins ------------------------------------------------------------------------------------------

-- The coin decides who gets it, so two players cannot both have it, whichever spaces they are on.
function timers.glint(self)
  for _, player in ipairs(self:nearby(COIN_REACH, PLAYER)) do
    if not player.dead and math.abs(player.position.y - self.position.y) < 2 then
      player:signal("reward", COIN_POINTS)
      return self:remove()
    end
  end
end

-- Wolves -----------------------------------------------------------------------------------------

local function is_fair_game(self, player)
  return self:distance(player) < WOLF_PURSUIT and not player.dead and not player:in_zone("town")
end

local function choose_prey(self)
  local data = self.data
  if self:distance(data.den) > WOLF_LEASH then return nil end
  if data.prey and is_fair_game(self, data.prey) then return data.prey end
  if self.walking then return nil end -- It is on its way home.
  for _, player in ipairs(self:nearby(WOLF_SIGHT, PLAYER)) do
    if is_fair_game(self, player) then return player end
  end
end

function timers.hunt(self)
  if self.dead then return end
  local data, prey = self.data, choose_prey(self)
  if data.prey and not prey then self:walk_to(data.den, {run = true}) end
  data.prey = prey
  if not prey then return end

  self:walk_to(prey, {run = true})
  if self:distance(prey) <= BITE_REACH and roam.time() >= (data.bite_at or 0)
      and math.abs(prey.position.y - self.position.y) < BITE_REACH then
    data.bite_at = roam.time() + BITE_PAUSE
    prey:add("health", -BITE_DAMAGE)
  end
end

function on.damage(self, _, source)
  if self.kind == WOLF and source and source.is_player then self.data.prey = source end
end

function on.death(self, killer)
  if self.kind == WOLF and killer and killer.is_player then
    killer:signal("reward", WOLF_POINTS)
  elseif self.is_player then
    notify(self, killer and killer.name and killer.name .. " killed you." or "You died.")
  end
end

function on.spawn(self)
  if self.kind == COIN then
    self:set_hittable(false)
    self:every(0.1, "glint")
  elseif self.kind == WOLF then
    self.data.den = self.position
    self:set("speed", 0.9) -- A player who keeps running gets away.
    self:every(0.25, "hunt")
  end
end
