-- Sends each message back, and shows a short one to everyone as the sender's public data.
function roam.on.message(player, message)
    player:send(message)
    if #message <= 16 then player:set_public(message) end
end
