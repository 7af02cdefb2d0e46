/* Real-sized events, for the benchmarks of the server. */
#ifndef TESTS_SUPPORT_RECORDED_EVENTS_H
#define TESTS_SUPPORT_RECORDED_EVENTS_H

#define RECORDED_WINDOWS 40

/*
 * What a daemon makes of so many 15 s windows at 60 fps, with a hiccup in every fourth: one event
 * a line. Nobody need free it.
 */
char *recorded_events(const char *app);

#endif
