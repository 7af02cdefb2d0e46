#include "daemon/cli/filter.h"

void filter_take_option(struct records_filter *filter, int option)
{
    if (option == 'a')
        filter->app = optarg;
    else if (option == 'v')
        filter->app_version = optarg;
    else if (option == 's')
        filter->session_id = optarg;
    else if (option == 'e')
        filter->name = optarg;
    else if (option == 't')
        filter->since_ms = records_since_option(optarg);
    else if (option == 'n')
        filter->last = cli_count("--last", optarg, 1, UINT32_MAX);
    else
        filter->state_dir = optarg;
}

const char *filter_explain_none(const struct records_filter *filter)
{
    bool narrowed = filter->app || filter->app_version || filter->session_id || filter->name ||
                    filter->since_ms;
    return narrowed ? "No stored event matches." : "No events are stored.";
}
