// A CharacterController moves the character, and RoamAutonomous reports where it went.
// Run deploy/up.sh --world with the world.yaml beside this file, add this to an empty object, and
// press Play.
using UnityEngine;

namespace Roam.Samples
{
    [RequireComponent(typeof(RoamConnection), typeof(RoamMapView), typeof(RoamTestRig))]
    public sealed class ReportedModeSample : MonoBehaviour
    {
        // Pressing down this fast keeps the controller grounded on the way down a slope.
        const float StickSpeed = 2;

        RoamConnection connection;
        RoamTestRig rig;
        CharacterController controller;
        float riseSpeed;

        void Awake()
        {
            TryGetComponent(out connection);
            TryGetComponent(out rig);
            connection.Spawned += character =>
            {
                if (character is RoamAutonomous player) Equip(player);
            };
        }

        // The body and the speeds come from the world file, so the server's checks agree with them.
        void Equip(RoamAutonomous player)
        {
            if (!player.IsReported)
            {
                rig.Note = "This world is in input mode. Run the sample's world.yaml instead.";
                return;
            }
            WorldInfo world = connection.Client.World.Value;
            if (!player.TryGetComponent(out controller))
                controller = player.gameObject.AddComponent<CharacterController>();
            controller.radius = (float)world.BodyRadius;
            controller.height = (float)world.BodyHeight;
            controller.center = new Vector3(0, controller.height / 2 + controller.skinWidth, 0);
            controller.stepOffset = (float)world.StepHeight;
            controller.minMoveDistance = 0;
            player.Placed += () => riseSpeed = 0;
        }

        void Update()
        {
            // While a map loads there is nothing to stand on.
            if (controller == null || connection.Client?.Map.Info == null) return;
            WorldInfo world = connection.Client.World.Value;
            float seconds = Time.deltaTime;

            if (controller.isGrounded) riseSpeed = rig.Jump ? (float)world.JumpSpeed : -StickSpeed;
            riseSpeed -= (float)world.Gravity * seconds;

            double speed = world.RunSpeed * (connection.Client.Combat.Fighter?.Speed ?? 1);
            Quaternion facing = Quaternion.Euler(0, rig.YawDegrees, 0);
            Vector3 stick = Vector3.ClampMagnitude(new Vector3(rig.Strafe, 0, rig.Forward), 1);
            controller.transform.rotation = facing;
            controller.Move(
                (facing * stick * (float)speed + new Vector3(0, riseSpeed, 0)) * seconds);
            connection.Input.Yaw = rig.YawDegrees * Mathf.Deg2Rad;
        }
    }
}
