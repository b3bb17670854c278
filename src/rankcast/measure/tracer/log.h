/* What the tracer writes: for each rank, a file of Events and a text file of notes. events.py reads both. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define EXPORT __attribute__((visibility("default")))

enum Kind {
    LOCAL, SEND, RECEIVE, WAIT, COLLECTIVE, /* a call; these five equal the Trace's kinds */
    MARK, OPEN, CLOSE, ITERATION,           /* a moment in the program's own work */
    DONE, CANCELLED, FREED, BLOCK,          /* more about the call before */
};

/* In place of a request: the call itself waits, or the next event does. */
enum { BLOCKING = 0, WITH_NEXT = 1 };
/* Each MPI has its own numbers for these. */
enum { NOBODY = -1, UNKNOWN = -2 };

typedef struct {
    int64_t start_ns, end_ns, size_bytes;
    uint64_t request, site;
    int32_t peer, tag, communicator;
    uint16_t call, kind;
} Event;

typedef struct {
    int64_t start_ns, end_ns;
    const void *site;
    int id;
} Call;

enum { EVENTS_BUFFERED = 2048 };
extern Event events[EVENTS_BUFFERED];
extern int event_count;

/* Only the thread that called MPI_Init is ever READY, and not while MPI calls itself. */
enum Mode { UNTRACED, READY, INSIDE_MPI };
extern __thread enum Mode mode __attribute__((tls_model("initial-exec")));

void open_log(int rank, int ranks);
void close_log(void);
void flush_events(void);
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void note_numbers(const char *key, const int *numbers, int count);
void note_unmodelled(const char *name, const char *circumstance, bool *noted);
int declare_call(const char *name);
void add_mark(enum Kind kind, int value);

static inline int64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* The call's time goes to its first event. */
static inline Event *add_event(Call *call, enum Kind kind)
{
    if (event_count == EVENTS_BUFFERED)
        flush_events();
    Event *event = &events[event_count++];
    *event = (Event){.start_ns = call->start_ns, .end_ns = call->end_ns, .site = (uintptr_t)call->site,
                     .peer = NOBODY, .call = call->id, .kind = kind};
    call->start_ns = call->end_ns;
    return event;
}

/* The body of every wrapper. `record` describes the finished call, which it knows as `call`. */
#define TRACED(name, before, real_call, record)                     \
    static int id;                                                  \
    static bool noted;                                              \
    if (mode != READY) {                                            \
        if (mode == UNTRACED)                                       \
            note_unmodelled(name, " from a second thread", &noted); \
        return real_call;                                           \
    }                                                               \
    mode = INSIDE_MPI;                                              \
    if (!id)                                                        \
        id = declare_call(name);                                    \
    Call call = {.site = __builtin_return_address(0), .id = id};    \
    call.start_ns = now_ns();                                       \
    before;                                                         \
    int result = real_call;                                         \
    call.end_ns = now_ns();                                         \
    if (result == 0) {                                              \
        record;                                                     \
    }                                                               \
    mode = READY;                                                   \
    return result;
