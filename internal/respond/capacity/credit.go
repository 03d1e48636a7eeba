package capacity

import (
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"
)

// Credit is counted as the time that it took to earn.
const (
	// workPrice is the credit that one second of the application's time costs, in seconds.
	workPrice = 4
	// maxCredit bounds credit and debt alike.
	maxCredit = 30 * time.Second
	// regularCredit tells a visitor who has come back from one who is new or in debt.
	regularCredit = 2 * time.Second

	// maxPenalty is the most credit that being turned away costs. If it were
	// free, a few visitors could fill the queue and never run into debt.
	maxPenalty = time.Second
	// owedFor is how long a visitor has to ask for what finishes its visit.
	owedFor = 15 * time.Second
	// maxOwedDebt is the debt from which a page's parts no longer go first, or one page would buy any amount of work.
	maxOwedDebt = maxCredit / 2

	// generationSize bounds memory: there are at most four generations of accounts.
	generationSize = 1 << 16
)

// Visitor is whoever earns and spends credit.
type Visitor struct {
	ID      uint64 // never 0
	HasPass bool
	// Age is how long the visitor has been earning, if that is known from elsewhere, as for a pass.
	Age time.Duration
	// Before is the ID that the visitor had until now, or 0. Its credit moves to a new
	// ID, so that a person loses nothing by pressing the button, and a scraper gains nothing.
	Before uint64
}

// Credits holds the visitors' accounts, for any number of pools. It is safe for concurrent use.
type Credits struct {
	epoch time.Time

	mu sync.Mutex
	// Those who have come back are kept apart, where no number of newcomers can push them out.
	newcomers, regulars generations
}

// NewCredits returns Credits without accounts.
func NewCredits() *Credits { return &Credits{epoch: time.Now()} }

// now is the clock of the package: a moment is the time since the epoch.
func (c *Credits) now() time.Duration { return time.Since(c.epoch) }

// open returns the visitor's account, and whether it had to be made.
func (c *Credits) open(v Visitor, now time.Duration) (a *account, isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if a = c.find(v.ID, now); a != nil {
		return a, false
	}
	credit := min(max(v.Age, 0), maxCredit)
	if before := c.find(v.Before, now); before != nil && before.credit(now) > credit {
		credit = before.credit(now)
		before.spend(credit)
	}
	a = &account{opened: now}
	a.zero.Store(int64(now - credit))
	c.newcomers.put(v.ID, a)
	return a, true
}

// find returns the account of a visitor who has come back, or nil. The caller holds mu.
func (c *Credits) find(id uint64, now time.Duration) *account {
	a := c.regulars.get(id)
	if a == nil {
		if a = c.newcomers.get(id); a == nil {
			return nil
		}
		if now-a.opened >= regularCredit {
			c.regulars.put(id, a)
		}
	}
	a.limit(now)
	return a
}

// account is one visitor's credit, and what would finish its visit.
type account struct {
	opened time.Duration
	zero   atomic.Int64 // the moment at which the credit was 0, or will be

	owed      atomic.Uint64 // parts, anyPage, or the hash of one page's target
	owedUntil atomic.Int64
}

// What a visitor can be owed, apart from one page.
const (
	parts uint64 = iota
	anyPage
)

// owe lets the visitor go first with something, for a short while.
func (a *account) owe(what uint64, now time.Duration) {
	a.owed.Store(what)
	a.owedUntil.Store(int64(now + owedFor))
}

// isOwed holds for the parts of a page that was just served, for the page that a form
// has redirected to, and for a pass's second try. A page is owed only once.
func (a *account) isOwed(r *Request, now time.Duration) bool {
	if now >= time.Duration(a.owedUntil.Load()) {
		return false
	}
	if r.Kind != Navigation {
		return r.Kind == Call && !r.IsProgram && a.credit(now) > -maxOwedDebt
	}
	return a.owed.CompareAndSwap(anyPage, parts) || a.owed.CompareAndSwap(maphash.String(seed, r.Target), parts)
}

func (a *account) turnedAway(place *Place, now time.Duration) {
	if !place.isFirst {
		a.spend(min(now-place.arrived, maxPenalty))
	}
	if place.Visitor.HasPass && place.Kind == Navigation {
		a.owe(maphash.String(seed, place.Target), now)
	}
}

func (a *account) credit(now time.Duration) time.Duration {
	return min(now-time.Duration(a.zero.Load()), maxCredit)
}

func (a *account) spend(credit time.Duration) { a.zero.Add(int64(credit)) }

// limit forgets credit and debt beyond maxCredit.
func (a *account) limit(now time.Duration) {
	zero := a.zero.Load()
	limited := min(max(zero, int64(now-maxCredit)), int64(now+maxCredit))
	a.zero.CompareAndSwap(zero, limited) // if it has just been spent, the next request limits it
}

// generations is a map that forgets what was not used while generationSize others were.
type generations struct{ current, previous map[uint64]*account }

func (g *generations) get(id uint64) *account {
	if a := g.current[id]; a != nil {
		return a
	}
	a := g.previous[id]
	if a != nil {
		g.put(id, a)
	}
	return a
}

func (g *generations) put(id uint64, a *account) {
	if g.current == nil || len(g.current) == generationSize {
		g.previous, g.current = g.current, map[uint64]*account{}
	}
	g.current[id] = a
}
