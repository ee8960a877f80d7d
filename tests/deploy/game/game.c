#include <roam.h>
#include <stdio.h>

int main(void)
{
    roam_config_t config = roam_config_default();
    (void)config;
    puts(roam_version());
    return 0;
}
