using UnityEngine;

namespace Roam
{
    /// <summary>
    /// Shows where the server last had a character, for tuning. Put it on a child of that
    /// character's prefab, with something to draw.
    /// </summary>
    [AddComponentMenu("Roam/Roam Authority"), DisallowMultipleComponent]
    public sealed class RoamAuthority : RoamCharacter
    {
        RoamCharacter owner;

        public override Role Role => Role.Authority;

        void Start()
        {
            if (transform.parent != null)
                owner = transform.parent.GetComponentInParent<RoamCharacter>();
            if (owner != null) Bind(owner.Connection, owner.Entity);
            else Debug.LogWarning("Roam: RoamAuthority belongs on a child of a character.", this);
        }

        void LateUpdate()
        {
            if (owner == null) return;
            Pose = AuthorityPose = owner.AuthorityPose;
            Draw();
        }
    }
}
