using UnityEngine;
#if ENABLE_INPUT_SYSTEM && ROAM_INPUT_SYSTEM
using UnityEngine.InputSystem;
using Key = UnityEngine.InputSystem.Key;
#else
using Key = UnityEngine.KeyCode;
#endif

namespace Roam
{
    /// <summary>
    /// What a first try needs and a game replaces: keys under either of Unity's input systems, a
    /// camera behind the player, and a line of status.
    /// </summary>
    [AddComponentMenu("Roam/Roam Test Rig"), RequireComponent(typeof(RoamConnection))]
    [DefaultExecutionOrder(-100)]
    public sealed class RoamTestRig : MonoBehaviour
    {
        const float TurnDegreesPerSecond = 140;

        RoamConnection connection;

        public float Forward => Axis(Key.S, Key.W);
        public float Strafe => Axis(Key.A, Key.D);
        public bool Jump => Held(Key.Space);
        public bool Fire => Held(Key.F);
        public float YawDegrees { get; private set; }

        /// <summary>Shown below the status.</summary>
        public string Note { get; set; }

#if ENABLE_INPUT_SYSTEM && ROAM_INPUT_SYSTEM
        static bool Held(Key key) => Keyboard.current != null && Keyboard.current[key].isPressed;
#else
        static bool Held(Key key) => Input.GetKey(key);
#endif

        static float Axis(Key less, Key more) => (Held(more) ? 1 : 0) - (Held(less) ? 1 : 0);

        void Awake()
        {
            TryGetComponent(out connection);
            if (Camera.main != null) return;
            // A scene without a camera has no light either.
            var eye = new GameObject("Main Camera") { tag = "MainCamera" };
            eye.AddComponent<Camera>();
            eye.AddComponent<Light>().type = LightType.Directional;
        }

        void Update() => YawDegrees += Axis(Key.Q, Key.E) * TurnDegreesPerSecond * Time.deltaTime;

        void LateUpdate()
        {
            if (connection.Player == null || Camera.main == null) return;
            Quaternion look = Quaternion.Euler(18, YawDegrees, 0);
            Camera.main.transform.SetPositionAndRotation(
                connection.Player.transform.position + look * new Vector3(0, 1.5f, -7), look);
        }

        void OnGUI()
        {
            RoamClient client = connection.Client;
            if (client == null) return;
            ClientFigures figures = client.Figures;
            GUI.skin.label.richText = false; // Names and messages are other players' text.
            GUILayout.Label(client.State != ClientState.Playing
                ? $"{client.State}. {client.ReasonText}"
                : $"{client.PlayerName}: {figures.InView} in view, {figures.RttMs:F0} ms, " +
                  $"{figures.Handovers} handovers. W A S D move, Q E turn, space jumps, F fires.");
            GUILayout.Label(Note ?? "");
        }
    }
}
