/* The two files of a rank, and the marks that a program can set in them. */
#define _GNU_SOURCE
#include "log.h"

#include <limits.h>
#include <link.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

Event events[EVENTS_BUFFERED];
int event_count;
__thread enum Mode mode;

static FILE *event_file, *note_file;

static FILE *create(const char *folder, int rank, const char *suffix)
{
    /* With the process's id, copies that all believe they are rank 0 don't overwrite each other. */
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d-%d.%s", folder, rank, getpid(), suffix);
    FILE *file = fopen(path, "we");
    if (!file) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    return file;
}

void open_log(int rank, int ranks)
{
    const char *folder = getenv("RANKCAST_TRACE_FOLDER");
    if (!folder)
        return;
    event_file = create(folder, rank, "events");
    note_file = create(folder, rank, "notes");
    /* Nothing may linger in a buffer, where a crash would lose it and a fork would write it twice. */
    setvbuf(event_file, NULL, _IONBF, 0);
    setvbuf(note_file, NULL, _IOLBF, 0);
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    note("rank %d\nranks %d\nhost %s\n", rank, ranks, host);
    memset(events, 0, sizeof events); /* takes the page faults before the program's time starts */
    mode = READY;
}

void note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(note_file, format, arguments);
    va_end(arguments);
}

void note_numbers(const char *key, const int *numbers, int count)
{
    flockfile(note_file);
    note("%s", key);
    for (int index = 0; index < count; index++)
        note(" %d", numbers[index]);
    note("\n");
    funlockfile(note_file);
}

void note_unmodelled(const char *name, const char *circumstance, bool *noted)
{
    if (note_file && !*noted) {
        *noted = true;
        note("unmodelled %s%s\n", name, circumstance);
    }
}

int declare_call(const char *name)
{
    static int count;
    note("call %s\n", name);
    return ++count;
}

void flush_events(void)
{
    fwrite(events, sizeof *events, event_count, event_file);
    event_count = 0;
}

static int note_module(struct dl_phdr_info *module, size_t size, void *program)
{
    const char *path = *module->dlpi_name ? module->dlpi_name : program;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            unsigned long base = module->dlpi_addr, start = base + segment->p_vaddr;
            note("module %lu %lu %lu %s\n", start, start + segment->p_memsz, base, path);
        }
    return 0;
}

void close_log(void)
{
    flush_events();
    char *program = realpath("/proc/self/exe", NULL);
    dl_iterate_phdr(note_module, program ? program : "?");
    free(program);
    bool failed = ferror(event_file) || ferror(note_file);
    note("end %s\n", fclose(event_file) || failed ? "unwritten" : "complete");
    mode = INSIDE_MPI;
}

void add_mark(enum Kind kind, int value)
{
    if (mode == READY) {
        int64_t time_ns = now_ns();
        add_event(&(Call){.start_ns = time_ns, .end_ns = time_ns}, kind)->tag = value;
    }
}

typedef struct {
    const char *name;
    int id;
} Region;

static int compare_regions(const void *one, const void *other)
{
    return strcmp(((const Region *)one)->name, ((const Region *)other)->name);
}

static int region_id(const char *name)
{
    static void *regions;
    static int count;
    Region **found = tfind(&(Region){name, 0}, &regions, compare_regions);
    if (found)
        return (*found)->id;
    Region *region = malloc(sizeof *region);
    *region = (Region){strdup(name), count++};
    tsearch(region, &regions, compare_regions);
    note("region %.*s\n", (int)strcspn(name, "\r\n"), name);
    return region->id;
}

EXPORT void rankcast_enter(const char *name)
{
    if (mode == READY)
        add_mark(OPEN, region_id(name));
}

EXPORT void rankcast_leave(void) { add_mark(CLOSE, 0); }

EXPORT void rankcast_iteration(int index) { add_mark(ITERATION, index); }
