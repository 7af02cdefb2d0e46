/* What the daemon, which writes traces, and the tool, which lists them, agree on. */
#ifndef COMMON_EVENTS_TRACE_FORMAT_H
#define COMMON_EVENTS_TRACE_FORMAT_H

/* A trace starts with {"otherData":{…} and then this, so a listing need not parse the rest. */
#define TRACE_EVENTS_KEY ",\"traceEvents\":["

#endif
