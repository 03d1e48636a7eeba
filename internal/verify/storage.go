package verify

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"
)

// closeWait is how long storage that hangs can delay a stop or a reload.
const closeWait = 2 * time.Second

// record is a stored copy. Other versions of the module read
// it too, so any change of meaning needs a new version in the key.
type record struct {
	Source   string    `json:"source"` // only for people to read
	Fetched  time.Time `json:"fetched"`
	Prefixes []string  `json:"prefixes"`
}

func storageKey(source string) string {
	return fmt.Sprintf("robots_enforce/ranges/v1/%x.json", sha256.Sum256([]byte(source)))
}

func (l *rangeList) store(s snapshot) error {
	rec := record{Source: redact(l.source), Fetched: s.fetched.UTC().Truncate(time.Second)}
	for _, prefix := range s.ranges {
		rec.Prefixes = append(rec.Prefixes, prefix.String())
	}
	data, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	return l.storage.Store(storageKey(l.source), data)
}

// load returns the zero snapshot if none is stored.
func (l *rangeList) load() (snapshot, error) {
	data, err := l.storage.Load(storageKey(l.source))
	if data == nil {
		return snapshot{}, err
	}
	var rec record
	if err := json.Unmarshal(data, &rec); err != nil {
		return snapshot{}, err
	}
	r, err := newRanges(rec.Prefixes)
	return snapshot{r, rec.Fetched}, err
}
