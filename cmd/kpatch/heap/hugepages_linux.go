package heap

import "syscall"

// askForHugePages has some memory backed by large pages, which many distributions give only on request. Faulting the heap in
// 4 KiB at a time takes a fifth of a short run's CPU, and Go has no setting for this. A kernel that refuses costs only that time.
func askForHugePages(memory []byte) { _ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) }
