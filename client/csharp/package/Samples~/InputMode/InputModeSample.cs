// Roam moves the character: this only says what the player is doing.
// Run deploy/up.sh --bots 200, add this to an empty object, and press Play.
using System;
using System.Text;
using UnityEngine;

namespace Roam.Samples
{
    [RequireComponent(typeof(RoamConnection), typeof(RoamMapView), typeof(RoamTestRig))]
    public sealed class InputModeSample : MonoBehaviour
    {
        [Tooltip("One of the world file's abilities.")]
        public string ability = "zap";

        RoamConnection connection;
        RoamTestRig rig;

        void Awake()
        {
            TryGetComponent(out connection);
            TryGetComponent(out rig);
            connection.ClientCreated += client =>
            {
                client.MessageReceived += ShowMessage;
                client.Combat.Happened += ShowFight;
            };
        }

        void Update()
        {
            connection.Input = new MoveInput
            {
                Forward = rig.Forward,
                Strafe = rig.Strafe,
                Yaw = rig.YawDegrees * Mathf.Deg2Rad,
                Buttons = rig.Jump ? Buttons.Jump : Buttons.None,
            };
            if (rig.Fire && connection.Player != null) Fire(connection.Client.Combat);
        }

        void Fire(ClientCombat combat)
        {
            int index = combat.FindAbility(ability);
            if (combat.Ability(index)?.Refusal == Cause.None) combat.Cast(index);
        }

        void ShowMessage(ReadOnlySpan<byte> message) => rig.Note = Encoding.UTF8.GetString(message);

        void ShowFight(CombatEvent e)
        {
            if (e.Type == CombatEventType.Fire)
                Debug.DrawLine(e.Origin.ToUnity(), e.Point.ToUnity(), new Color(1, 1, 0), 0.3f);
            if (e.Type != CombatEventType.Hit) return;
            RoamCharacter target = connection.Find(e.Target);
            if (target != null) rig.Note = $"{target.name} lost {e.Amount:F0} health";
        }
    }
}
