//go:build !linux

package realnode

import "errors"

var errNotLinux = errors.New("the real node needs Linux")

// Isolate fails: only Linux has namespaces.
func Isolate(Programs) error { return errNotLinux }

// CheckIsolated fails: only Linux has namespaces.
func CheckIsolated() error { return errNotLinux }
