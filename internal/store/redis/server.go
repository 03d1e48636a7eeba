package redis

import (
	"context"
	_ "embed" // for the scripts
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/timeout"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store/internal/ledger"
)

const (
	// callTimeout bounds each call that no request waits for.
	callTimeout = 2 * time.Second

	// heartbeat is how often an idle node checks on the server, and a cut-off one tries again.
	heartbeat = time.Second

	// batchSize keeps each call to a few milliseconds of the server's time.
	batchSize = 200

	// maxChanges is how far a node may fall behind before it has to read all bans again.
	maxChanges = 50_000
)

var (
	//go:embed lua/common.lua
	commonLua string
	//go:embed lua/merge.lua
	mergeLua string
	//go:embed lua/strike.lua
	strikeLua string
	//go:embed lua/pace.lua
	paceLua string
	//go:embed lua/check.lua
	checkLua string
)

// server is every call that a node makes to Redis. docs/redis.md describes the keys.
type server struct {
	client *goredis.Client

	bans, banEnds, lifts, changes, strikes, strikeEnds, rates, secret string // keys

	mergeScript, strikeScript, paceScript, checkScript *goredis.Script
}

// newServer connects on demand, until ctx ends.
func newServer(ctx context.Context, c settings) *server {
	// With a #! line, a full or read-only server refuses a script that may write before it starts.
	script := func(flags, body string) *goredis.Script {
		head := fmt.Sprintf("#!lua flags=%s\nlocal now = %s\nlocal site_share, provider_share = %d, %d\n",
			flags, c.clock, ledger.SiteShare, ledger.ProviderShare)
		return goredis.NewScript(head + commonLua + body)
	}
	return &server{
		client: newClient(ctx, *c.options),

		bans:       c.prefix + "bans",
		banEnds:    c.prefix + "bans:ends",
		lifts:      c.prefix + "bans:lifts",
		changes:    c.prefix + "changes",
		strikes:    c.prefix + "strikes",
		strikeEnds: c.prefix + "strikes:ends",
		rates:      c.prefix + "budgets",
		secret:     c.prefix + "secret",

		mergeScript:  script("", mergeLua),
		strikeScript: script("", strikeLua),
		paceScript:   script("", paceLua),
		checkScript:  script("no-writes", checkLua),
	}
}

func (s *server) run(ctx context.Context, script *goredis.Script, keys []string, args ...any) *goredis.Cmd {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return script.Run(ctx, s.client, keys, args...)
}

// merge adds entries to the fleet's. With none, it still creates the keys and proves that the server takes writes.
func (s *server) merge(ctx context.Context, entries []ledger.Entry) error {
	args := []any{ledger.MaxBans, maxChanges}
	for _, e := range entries {
		args = append(args, encode(e))
	}
	return s.run(ctx, s.mergeScript, []string{s.bans, s.banEnds, s.changes, s.lifts, s.strikes, s.strikeEnds}, args...).Err()
}

// count adds strikes to the fleet's, and returns the indexes of those that reach their limit.
func (s *server) count(ctx context.Context, strikes []strike) ([]int64, error) {
	args := []any{ledger.MaxStrikeCounts}
	for _, st := range strikes {
		args = append(args, st.ban.Address.String(), st.limit.After, max(st.limit.Within.Milliseconds(), 0))
	}
	return s.run(ctx, s.strikeScript, []string{s.strikes, s.strikeEnds}, args...).Int64Slice()
}

// pace is [ledger.Pacer.Pace] for the fleet. It counts nothing after the deadline.
func (s *server) pace(ctx context.Context, r ledger.Rate, deadline ledger.Instant) (wait time.Duration, err error) {
	ms, err := s.run(ctx, s.paceScript, []string{s.rates},
		ledger.MaxRates, hex.EncodeToString(r.ID[:]), r.Delay.Milliseconds(), r.Slack.Milliseconds(), int64(deadline)).Int64()
	return time.Duration(ms) * time.Millisecond, err
}

// check returns the server's time, and whether it still holds the change with the given ID.
func (s *server) check(ctx context.Context, id string, now func() time.Time) (sample ledger.Sample, held bool, err error) {
	asked := now()
	reply, err := s.run(ctx, s.checkScript, []string{s.changes}, id).Int64Slice()
	if err != nil {
		return ledger.Sample{}, false, err
	}
	return ledger.Sample{Server: ledger.Instant(reply[0]), Asked: asked, Answered: now()}, reply[1] == 1, nil
}

// lastChange returns the ID of the latest change. It writes only if there is none, so that a full server can still be read.
func (s *server) lastChange(ctx context.Context) (id string, err error) {
	for {
		last, err := s.client.XRevRangeN(ctx, s.changes, "+", "-", 1).Result()
		if err != nil {
			return "", err
		}
		if len(last) > 0 {
			return last[0].ID, nil
		}
		if err := s.merge(ctx, nil); err != nil {
			return "", err
		}
		if !timeout.Sleep(ctx, batchDelay) {
			return "", ctx.Err()
		}
	}
}

// changes is a stretch of the stream.
type changes struct {
	entries       []ledger.Entry
	announcements map[string]string // the other nodes' latest hash for each key
	count         int               // of messages, including those that this release cannot read
	last          string            // the ID to go on from
}

// changesAfter waits up to a heartbeat for changes.
func (s *server) changesAfter(ctx context.Context, id, ownNode string) (changes, error) {
	ctx, cancel := context.WithTimeout(ctx, heartbeat+callTimeout)
	defer cancel()
	streams, err := s.client.XRead(ctx, &goredis.XReadArgs{Streams: []string{s.changes, id}, Count: batchSize, Block: heartbeat}).Result()
	if err != nil && !errors.Is(err, goredis.Nil) {
		return changes{}, err
	}
	c := changes{last: id, announcements: map[string]string{}}
	for _, stream := range streams {
		for _, message := range stream.Messages {
			c.count++
			c.last = message.ID
			if data, ok := message.Values["entry"].(string); ok {
				c.entries = appendEntry(c.entries, data)
			}
			if key, ok := message.Values["file"].(string); ok && message.Values["node"] != ownNode {
				c.announcements[key], _ = message.Values["hash"].(string)
			}
		}
	}
	return c, nil
}

// announce adds a node's announcements to the stream. It does not create the
// stream, which would then never expire: nodes that find it missing renew everything anyway.
func (s *server) announce(ctx context.Context, node string, hashes map[string]string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pipe := s.client.Pipeline()
	for key, hash := range hashes {
		pipe.XAdd(ctx, &goredis.XAddArgs{
			Stream: s.changes, NoMkStream: true, MaxLen: maxChanges, Approx: true,
			Values: []string{"file", key, "hash", hash, "node", node},
		})
	}
	_, err := pipe.Exec(ctx)
	if errors.Is(err, goredis.Nil) {
		return nil
	}
	return err
}

// agreeOnSecret returns the secret that the server holds, which is proposed if it held none.
func (s *server) agreeOnSecret(ctx context.Context, proposed []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// Reading comes first, as a full server refuses every write.
	held, err := s.client.Get(ctx, s.secret).Bytes()
	if errors.Is(err, goredis.Nil) {
		held, err = s.client.SetArgs(ctx, s.secret, proposed, goredis.SetArgs{Mode: "NX", Get: true}).Bytes()
	}
	if errors.Is(err, goredis.Nil) {
		return proposed, nil
	}
	return held, err
}

// scan visits every entry of the fleet at least once, a batch at a time.
func (s *server) scan(ctx context.Context, visit func([]ledger.Entry)) error {
	for cursor := uint64(0); ; {
		pairs, next, err := s.client.HScan(ctx, s.bans, cursor, "", batchSize).Result()
		if err != nil {
			return err
		}
		var entries []ledger.Entry
		for i := 1; i < len(pairs); i += 2 {
			entries = appendEntry(entries, pairs[i])
		}
		visit(entries)
		if next == 0 {
			return nil
		}
		cursor = next
	}
}
