package cli

// With cgo, Pebble keeps its cache in C's heap. glibc gives each thread an arena of its own, and
// goroutines wander among threads, so in time every arena would grow to about half of the cache.
// This has to run before the first thread starts.

/*
#include <malloc.h>
#include <stdlib.h>

__attribute__((constructor)) static void limit_arenas(void) {
#ifdef __GLIBC__
	if (!getenv("MALLOC_ARENA_MAX")) {
		mallopt(M_ARENA_MAX, 2);
	}
	// A fixed threshold also gives a write buffer back to the system when it is freed.
	mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
}
*/
import "C"
