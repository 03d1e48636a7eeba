package redis

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

const (
	defaultPrefix = "robots_enforce"

	// formatVersion is part of every key. A change to their format needs a new one, and a way to read the old.
	formatVersion = "v1"

	// maxWait is the longest that a paced request, or Close, waits for the server.
	maxWait = 250 * time.Millisecond

	// serverClock is Lua for the server's time in milliseconds.
	serverClock = `(function(t) return t[1] * 1000 + math.floor(t[2] / 1000) end)(redis.call('TIME'))`
)

var (
	// errURL quotes nothing: in a malformed URL, any part may be a piece of the password.
	errURL = errors.New("malformed Redis URL: want redis://[[user]:password@]host[:port][/db] or the same with rediss://, " +
		"with characters such as / ? # % in the password percent-encoded")
	errPrefix = errors.New("malformed key prefix: want at most 64 printable ASCII characters, without spaces")

	validPrefix = regexp.MustCompile(`^[!-~]{0,64}$`)
)

// settings says how to reach a fleet's keys.
type settings struct {
	options *goredis.Options
	server  string // the URL without its credentials
	prefix  string // of every key, with the format version

	// Tests swap these.
	clock   string
	maxWait time.Duration
}

func parseSettings(rawURL, prefix string) (settings, error) {
	// Unescaped in a password, ? and # end the host early and the URL may still parse. No option needs them.
	if strings.ContainsAny(rawURL, "?#") {
		return settings{}, errURL
	}
	u, err := url.Parse(rawURL)
	if err != nil || !namesServer(u) {
		return settings{}, errURL
	}
	options, err := goredis.ParseURL(rawURL)
	if err != nil {
		return settings{}, errURL
	}
	if !validPrefix.MatchString(prefix) {
		return settings{}, errPrefix
	}
	return settings{
		options: options,
		server:  fmt.Sprintf("%s://%s/%d", u.Scheme, options.Addr, options.DB),
		prefix:  cmp.Or(prefix, defaultPrefix) + ":" + formatVersion + ":",
		clock:   serverClock,
		maxWait: maxWait,
	}, nil
}

func namesServer(u *url.URL) bool {
	isRedis := u.Scheme == "redis" || u.Scheme == "rediss"
	_, badPort := strconv.ParseUint(cmp.Or(u.Port(), "0"), 10, 16)
	return isRedis && u.Hostname() != "" && badPort == nil
}

// describe returns err's text without the password. A server that does not
// know a command, such as AUTH, repeats the start of its arguments.
func (c settings) describe(err error) string {
	text, _, _ := strings.Cut(err.Error(), ", with args beginning with")
	if c.options.Password == "" {
		return text
	}
	return strings.ReplaceAll(text, c.options.Password, "xxxxx")
}
