package heap

import (
	"runtime"
	"syscall"
)

// askForHugePages has the heap's first stretch backed by large pages, which many distributions give only on request.
// Faulting it in 4 KiB at a time takes a fifth of a short run's CPU. Go has no setting for this, so the stretch is
// allocated, marked and freed again. That touches none of it, and a collection is cheap while the heap is still small.
func askForHugePages() {
	if syscall.Madvise(make([]byte, headroom), syscall.MADV_HUGEPAGE) == nil {
		runtime.GC()
	}
}
