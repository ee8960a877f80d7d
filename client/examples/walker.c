// A whole Roam client: it logs in, runs in a circle, prints what it sees, and logs out.
//
//     roam-walker [HOST:PORT] [NAME] [SECONDS]
#include <inttypes.h>
#include <roam.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { FRAME_US = 16667 };

static void print_events(roam_client_t *client)
{
    for (const roam_event_t *event; (event = roam_client_next_event(client));) {
        roam_vec3_t at = event->position;
        switch (event->type) {
        case ROAM_EVENT_CONNECTED: printf("connected at (%.1f, %.1f)\n", at.x, at.z); break;
        case ROAM_EVENT_ENTERED: printf("%016" PRIx64 " came into view\n", event->subject); break;
        case ROAM_EVENT_LEFT: printf("%016" PRIx64 " left\n", event->subject); break;
        case ROAM_EVENT_HANDOVER: puts("crossed into another space"); break;
        case ROAM_EVENT_CORRECTED: printf("corrected by %.2f m\n", event->distance); break;
        case ROAM_EVENT_INTERRUPTED: printf("trying again: %s\n", event->text); break;
        case ROAM_EVENT_DISCONNECTED: printf("disconnected: %s\n", event->text); break;
        default: break;
        }
    }
}

// A game would place its models at these poses, on every frame.
static void draw(roam_client_t *client, const roam_player_t *player)
{
    const roam_view_t *view = roam_client_view(client);
    printf("at (%.1f, %.1f), RTT %.0f ms, %u in view\n", player->pose.position.x,
           player->pose.position.z, roam_client_figures(client)->rtt_ms, view->count);
    for (uint32_t i = 0; i < view->count && i < 3; i++) {
        const roam_entity_t *other = view->entities[i];
        printf("  %s at (%.1f, %.1f)\n", other->name, other->pose.position.x,
               other->pose.position.z);
    }
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
    roam_config_t config = roam_config_default();
    config.address = argc > 1 ? argv[1] : "localhost:7777";
    config.guest_name = argc > 2 ? argv[2] : "walker";
    config.give_up_ms = 10000;
    double frames = (argc > 3 ? strtod(argv[3], NULL) : 10) * 60;
    roam_client_t *client = roam_client_new(&config);

    for (int frame = 0; roam_client_status(client)->state != ROAM_STATE_CLOSED;) {
        roam_input_t input = {.forward = 1, .yaw = (float)frame / 120};
        roam_client_update(client, &input, roam_time_us());
        print_events(client);

        const roam_player_t *player = roam_client_player(client);
        if (player && ++frame % 30 == 0) draw(client, player);
        if (frame > frames) roam_client_leave(client);
        usleep(FRAME_US);
    }

    int saved = roam_client_status(client)->reason == ROAM_REASON_LOGGED_OUT;
    roam_client_destroy(&client);
    return saved ? EXIT_SUCCESS : EXIT_FAILURE;
}
