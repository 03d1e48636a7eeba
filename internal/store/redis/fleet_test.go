//go:build unix

package redis

import (
	"context"
	"net/netip"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/ledger"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/storetest"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const hour = time.Hour

var (
	scraper, neighbour, network = storetest.Scraper, storetest.Neighbour, storetest.Network
	nth, trapped, struck        = storetest.Nth, storetest.Trapped, storetest.Struck
)

// fleet is a real server, whose clock a test can move, and the nodes that use it.
type fleet struct {
	*testkit.Redis
	tb     testing.TB
	admin  *goredis.Client
	config settings
	nodes  []*node
	marks  int
}

type node struct {
	*storetest.Subject
	redis *Store
}

func newFleet(tb testing.TB, args ...string) *fleet {
	tb.Helper()
	f := &fleet{Redis: testkit.StartRedis(tb, args...), tb: tb}
	f.configure(f.URL(), "")
	options := *f.config.options
	options.ReadTimeout = time.Minute
	f.admin = goredis.NewClient(&options)
	tb.Cleanup(func() { f.admin.Close() })
	return f
}

// configure applies to the nodes that start from now on.
func (f *fleet) configure(url, prefix string) {
	f.tb.Helper()
	config, err := parseSettings(url, prefix)
	testkit.Must(f.tb, err)
	f.config = config
	f.config.maxWait = 20 * time.Second // a busy machine is no outage
}

// swapClock lets pass move the server's clock.
func (f *fleet) swapClock() *fleet {
	f.config.clock += ` + (redis.call('GET', 'skipped') or 0)`
	return f
}

// start returns a node whose clock is wrong by skew, without waiting for it.
func (f *fleet) start(skew time.Duration) *node {
	s, config := storetest.NewSubject()
	s.Clock.Advance(skew)
	n := &node{s, open(f.config, config)}
	s.Store, s.Pass, s.Settle = n.redis, f.pass, f.acknowledge
	f.nodes = append(f.nodes, n)
	f.tb.Cleanup(func() {
		n.redis.health.up.Store(false) // with so long a maxWait, Close would wait long for a dead server
		testkit.Must(f.tb, n.Close())
	})
	return n
}

func (f *fleet) join(skew time.Duration) *node {
	f.tb.Helper()
	n := f.start(skew)
	testkit.Eventually(f.tb, "the node is up", n.up)
	return n
}

func (n *node) now() ledger.Instant { return n.redis.ledger.Clock.At(n.Clock.Now()) }

func (n *node) up() bool { return n.redis.health.up.Load() }

func (n *node) down() bool {
	_, problem := n.redis.health.state()
	return problem != ""
}

func (f *fleet) each(what string, done func(*node) bool) {
	f.tb.Helper()
	for _, n := range f.nodes {
		testkit.Eventually(f.tb, what, func() bool { return done(n) })
	}
}

func (f *fleet) do(args ...any) {
	f.tb.Helper()
	testkit.Must(f.tb, f.admin.Do(context.Background(), args...).Err())
}

func (f *fleet) pass(d time.Duration) {
	f.acknowledge()
	for _, n := range f.nodes {
		n.Clock.Advance(d)
	}
	f.do("INCRBY", "skipped", d.Milliseconds())
	f.mark()
}

// acknowledge waits until every node has sent all it has, and heard all that the others sent.
func (f *fleet) acknowledge() {
	f.tb.Helper()
	f.each("the node has sent its strikes", func(n *node) bool { return n.up() && len(n.redis.strikes) == 0 })
	// A node sends in turn, so once this lift has gone, its strikes have been counted and their bans made.
	for _, n := range f.nodes {
		n.Lift(f.newMarker())
	}
	f.each("the node has sent its bans", func(n *node) bool { return n.redis.outbox.len() == 0 })
	f.mark()
}

// mark makes a change on the server and waits until every node has heard of it, and so of all earlier ones.
func (f *fleet) mark() {
	f.tb.Helper()
	marker := f.newMarker()
	r := f.nodes[0].redis
	e := ledger.Entry{Slot: ledger.Slot{Address: marker, Event: ledger.Lift}, Since: 1, Until: f.nodes[0].now().Add(1000 * hour)}
	testkit.Must(f.tb, r.server.merge(context.Background(), []ledger.Entry{e}))
	f.each("the node has heard the changes", func(n *node) bool { return n.redis.lastLift(marker) != 0 })
}

// newMarker returns an address that no test bans.
func (f *fleet) newMarker() clientip.Network {
	f.marks++
	return clientip.NetworkOf(netip.AddrFrom4([4]byte{10, 0, byte(f.marks >> 8), byte(f.marks)}))
}
