package history

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source/fetch"
)

// Record is what outlives the process of one origin. The zero Record knows nothing.
type Record struct {
	History
	LastGood *fetch.Answer // from which Current was made
}

// recordJSON is a Record as it is stored. Any change in its meaning needs a new version in folder.
type recordJSON struct {
	Name    string       `json:"name"`
	Answer  fetch.Answer `json:"answer"`
	Current []byte       `json:"served"`
	Given   bool         `json:"given"`
	Old     []oldJSON    `json:"old,omitempty"`
}

type oldJSON struct {
	Text     []byte       `json:"text"`
	Replaced time.Time    `json:"replaced"`
	Cause    policy.Cause `json:"cause"`
}

func encode(name string, r Record) ([]byte, error) {
	stored := recordJSON{Name: name, Answer: *r.LastGood, Current: rulesOf(r.Current), Given: r.given}
	for _, old := range r.Old {
		stored.Old = append(stored.Old, oldJSON{rulesOf(old.Version), old.Replaced, old.Cause})
	}
	return json.Marshal(stored)
}

// rulesOf returns a version's text, unless it is a web page.
func rulesOf(v *policy.Version) []byte {
	if v.HTML {
		return nil
	}
	return v.Text
}

func decode(name string, data []byte, now time.Time) (*Record, error) {
	var stored recordJSON
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, err
	}
	if stored.Name != name {
		return nil, errors.New("it is not this host's")
	}
	h := History{Current: policy.AsGiven(stored.Current), given: stored.Given}
	for _, old := range stored.Old {
		if old.Replaced.After(now) { // a clock was wrong, which must not make grace longer
			old.Replaced = now
		}
		h.Old = h.Old.With(policy.OldVersion{Version: policy.AsGiven(old.Text), Replaced: old.Replaced, Cause: old.Cause})
	}
	stored.Answer.Header = fetch.KeptHeader(stored.Answer.Header)
	return &Record{h, new(stored.Answer)}, nil
}
