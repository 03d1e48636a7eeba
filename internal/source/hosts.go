package source

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source/sieve"
)

// maxBytes bounds the memory of the hosts that no config names.
const maxBytes = 96 << 20

// hostKey names a host, in the process and in storage.
type hostKey struct {
	name string
	// topic is what the nodes of a fleet call the origin, though each may listen on another port.
	topic string
	// isOwn is [Source.isOwn] of the origin. Any other is never stored, as a client can make up any number of those.
	isOwn bool
}

func (s *Source) keyOf(o urlpath.Origin) hostKey {
	spell := func(o urlpath.Origin) string {
		if o.ForwardedHost == "" {
			return o.URL("").String()
		}
		return o.URL("").String() + " as " + o.HostHeader()
	}
	// The server is part of the name, or a request to a catch-all site on another could choose this one's history.
	key := hostKey{name: spell(o) + " on " + s.Server, isOwn: s.isOwn(o)}
	if o.ForwardedScheme {
		key.name += " behind a proxy"
	}
	if slices.Contains(s.Ports, o.Port) {
		o.Port = 0
	}
	key.topic = fmt.Sprintf("%.16x", sha256.Sum256([]byte(spell(o)))) // short, however long a client makes the origin
	return key
}

// Hosts holds what is known of every origin. It outlives a config reload, and with it do grace and the last good copy.
type Hosts struct {
	now     func() time.Time
	unnamed *sieve.Sieve[*host]

	mu      sync.Mutex
	byTopic map[string][]*host
}

// NewHosts returns an empty Hosts that goes by the given clock.
func NewHosts(now func() time.Time) *Hosts {
	return &Hosts{now: now, unnamed: sieve.New[*host](maxBytes), byTopic: map[string][]*host{}}
}

func (hs *Hosts) has(key hostKey) bool {
	return slices.ContainsFunc(hs.withTopic(key.topic), func(h *host) bool { return h.key == key })
}

// open returns the host with that key, which it adds if need be. The caller must commit to it, so that it counts.
func (hs *Hosts) open(key hostKey) *host {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	for _, h := range hs.byTopic[key.topic] {
		if h.key == key {
			return h
		}
	}
	h := newHost(hs, key)
	hs.byTopic[key.topic] = append(hs.byTopic[key.topic], h)
	return h
}

// withTopic returns the hosts of a topic, or all for "".
func (hs *Hosts) withTopic(topic string) (found []*host) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if topic != "" {
		return slices.Clone(hs.byTopic[topic])
	}
	for _, hosts := range hs.byTopic {
		found = append(found, hosts...)
	}
	return found
}

func (hs *Hosts) remove(h *host) {
	hs.unnamed.Remove(h)
	hs.mu.Lock()
	defer hs.mu.Unlock()
	topic := h.key.topic
	hs.byTopic[topic] = slices.DeleteFunc(hs.byTopic[topic], func(other *host) bool { return other == h })
	if len(hs.byTopic[topic]) == 0 {
		delete(hs.byTopic, topic)
	}
}
