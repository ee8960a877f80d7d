-- The script of npcs.sh: each NPC has a timer every second, which reads and changes its data.
function roam.on.spawn(self)
  self:after(math.random(), "start")
end

function roam.on.timer(self, name)
  if name == "start" then self:every(1, "think") end
  local data = self.data
  data.thoughts = (data.thoughts or 0) + 1
  data.last_seen = self.position
end
