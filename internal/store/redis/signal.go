package redis

// signal wakes one goroutine. Sending never blocks, and several sends may wake it only once.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}
