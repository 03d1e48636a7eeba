//go:build !unix

package tarpit

import "math"

// openFileLimit returns how many files the process may have open. This system sets no limit.
func openFileLimit() int64 { return math.MaxInt32 }
