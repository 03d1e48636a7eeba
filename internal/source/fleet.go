package source

import (
	"fmt"
	"time"
)

// announceDelay is how long a new version is held back, so that the peers hear of it before its first reader comes to them.
const announceDelay = 50 * time.Millisecond

// Peers is a connection to the other nodes of a fleet.
type Peers interface {
	// Announce tells the other nodes, without waiting.
	Announce(topic, message string)
	// Listen calls handle for each announcement, and with the topic "" if some may have been missed.
	// Every config passes a handle of the same Hosts, so calls after the first may do nothing.
	Listen(handle func(topic, message string))
}

// event is what a node announces of a version. The values are sent to other nodes.
type event string

const (
	wasLoaded event = "loaded"
	wasGiven  event = "given"

	// messageFormat holds the event and the digest of the site's own text, on which nodes with different options agree.
	messageFormat = "v1 %s %x"
)

// announce reports whether there is anyone to tell.
func (e *entry) announce(f *preparedFile, what event) bool {
	if e.source.Peers == nil || e.isFile {
		return false
	}
	e.source.Peers.Announce(e.host.key.topic, fmt.Sprintf(messageFormat, what, f.own.Digest))
	return true
}

// handleAnnouncement notes what a peer says. A message that it cannot read says only that something may have changed.
func (hs *Hosts) handleAnnouncement(topic, message string) {
	var (
		what   event
		digest uint64
	)
	_, err := fmt.Sscanf(message, messageFormat, &what, &digest)
	isReadable := err == nil
	for _, h := range hs.withTopic(topic) {
		h.commit(func(now time.Time) {
			if isReadable && what == wasGiven {
				h.history.GiveByPeer(digest, now)
			}
			for _, e := range h.entries {
				differs := isReadable && !e.state.file.isMadeFrom(digest)
				mayDiffer := !isReadable && !e.state.isPaused()
				e.state.hinted = e.state.hinted || differs || mayDiffer
			}
		})
	}
}
