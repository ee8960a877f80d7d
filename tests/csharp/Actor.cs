using System;
using System.Collections.Generic;
using System.Text;
using Roam;

// A client that the harness updates each frame, and what it has heard.
sealed class Actor
{
    public const float East = (float)Math.PI / 2;

    public readonly RoamClient Client;
    public readonly List<CombatEvent> Fight = new List<CombatEvent>();
    public readonly List<byte[]> Messages = new List<byte[]>();
    public MoveInput Input;
    public Reason? End;
    public string EndText;

    public Actor(string name, Action<ClientOptions> adjust = null)
    {
        // The machine may be busy, and a test of its own covers resuming.
        var options = new ClientOptions
        {
            Address = Harness.Given("ARENA"), GuestName = name, Silence = TimeSpan.FromSeconds(20),
        };
        adjust?.Invoke(options);
        Client = new RoamClient(options);
        Client.Combat.Happened += Fight.Add;
        Client.MessageReceived += Hear;
        Client.Disconnected += (reason, text) => { End = reason; EndText = text; };
        Harness.Add(this);
    }

    public PlayerState Player => Client.Player.Value;
    public ulong Entity => Player.Entity;
    public Vec3 Position => Player.Logic.Position;

    void Hear(ReadOnlySpan<byte> message) => Messages.Add(message.ToArray());

    public void StopListening()
    {
        Client.Combat.Happened -= Fight.Add;
        Client.MessageReceived -= Hear;
    }

    public Actor Playing()
    {
        Harness.Await("the player is in", () => Client.State == ClientState.Playing || End != null);
        Harness.Equal(End, null);
        return this;
    }

    public Actor Ended(Reason reason)
    {
        Harness.Await("the client stops", () => End != null);
        Harness.Equal(End, reason);
        return this;
    }

    public bool Draws(Actor other) =>
        (Client.Find(other.Entity)?.Pose.Position - other.Position)?.Length < 0.1;

    public void WalkEastTo(double x)
    {
        Input = new MoveInput { Forward = 1, Yaw = East };
        Harness.Await("the player gets there", () => Position.X >= x);
        Input.Forward = 0;
        Harness.Await("the player stands", () => Player.Authority.Velocity.Length == 0 &&
                                                 Player.Authority.Position.X >= x);
    }

    public override string ToString() =>
        $"{Client.PlayerName}: {Client.State} at {Client.Player?.Logic.Position}. " +
        $"{Client.ReasonText} " +
        string.Join(" ", Fight.ConvertAll(e => $"{e.Type}/{e.Cause}")) +
        string.Join(" ", Messages.ConvertAll(Encoding.UTF8.GetString));
}
