//go:build unix

package tarpit

import (
	"math"
	"syscall"
)

// openFileLimit returns how many files the process may have open.
func openFileLimit() int64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int64(min(limit.Cur, math.MaxInt32))
}
