using System;
using UnityEngine;

namespace Roam
{
    /// <summary>
    /// The own player. In input mode the transform follows the prediction. In reported mode the
    /// game moves the transform, and this reports it.
    /// </summary>
    [AddComponentMenu("Roam/Roam Autonomous"), DisallowMultipleComponent]
    public sealed class RoamAutonomous : RoamCharacter
    {
        CharacterController controller;

        /// <summary>
        /// In reported mode, the server has moved the transform. Reset your velocity.
        /// </summary>
        public event Action Placed;

        public override Role Role => Role.Autonomous;
        public bool IsReported { get; private set; }

        /// <summary>
        /// For reported mode. A CharacterController on this object is asked instead.
        /// </summary>
        public bool IsAirborne { get; set; }

        internal MoveReport Report
        {
            get
            {
                bool airborne = HasController() ? !controller.isGrounded : IsAirborne;
                return new MoveReport
                {
                    Position = transform.position.ToRoam(),
                    Rotation = transform.rotation.ToRoam(),
                    Flags = ReportFlags.Pose | (airborne ? ReportFlags.Airborne : ReportFlags.None),
                };
            }
        }

        internal void Follow(PlayerState state)
        {
            IsReported = state.IsReported;
            Pose = state.Pose;
            AuthorityPose = state.Authority;
            if (!IsReported) Draw();
        }

        internal void Place(Vector3 position)
        {
            if (!IsReported) return;
            transform.position = position;
            // Or else a CharacterController's next move would start from the old place.
            Physics.SyncTransforms();
            Placed?.Invoke();
        }

        bool HasController() => controller != null || TryGetComponent(out controller);
    }
}
