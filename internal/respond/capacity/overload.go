package capacity

import (
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
)

// recoveredAfter is how long a pool must have turned nobody away for an overload to be over.
const recoveredAfter = time.Minute

// Overload is a time in which a pool turns requests away.
type Overload struct {
	Lane       int    // of the first request that was turned away
	Path       string // of that request, as printable.Target gives it
	TurnedAway int64
	Lasted     time.Duration
}

// overload decides nothing. It is there for the operator to hear of it once, and not for each request.
type overload struct {
	Overload
	began      time.Duration
	isReported bool
}

func (o *overload) add(place *Place, now time.Duration) {
	if o.TurnedAway == 0 {
		o.Lane, o.Path, o.began = place.Lane, printable.Target(place.Target), now
	}
	o.TurnedAway++
	o.Lasted = now - o.began
}

// due returns the report that is due, which the caller makes once it has let go of the lock.
func (o *overload) due(config *Config, now time.Duration) (report func()) {
	tell := config.OnOverload
	switch {
	case o.TurnedAway > 0 && !o.isReported:
		o.isReported = true
	case o.isReported && now-o.began-o.Lasted >= recoveredAfter:
		tell = config.OnRecovery
		defer func() { *o = overload{} }()
	default:
		return func() {}
	}
	what := o.Overload
	return func() { tell(what) }
}
