package examples_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// An encoder writes a line as Caddy does. Fields are "key": value pairs parted by newlines.
type encoder func(logger, message, fields string) string

func jsonLine(logger, message, fields string) string {
	fields = strings.NewReplacer("\n", ",", `": `, `":`).Replace(fields)
	return fmt.Sprintf(`{"level":"warn","ts":1772452800.1234567,"logger":%q,"msg":%q,%s}`, logger, message, fields)
}

func consoleLine(level string) encoder {
	return func(logger, message, fields string) string {
		return fmt.Sprintf("2026/03/02 12:00:00.123\t%s\t%s\t%s\t{%s}", level, logger, message, strings.ReplaceAll(fields, "\n", ", "))
	}
}

const (
	blocked = `"kind": "ai"
"operator": "OpenAI"
"reason": "disallowed"
"action": "block"`
	search = `"kind": "search"
"operator": "Google"
"identity": %q
"reason": "disallowed"
"action": "block"`
	person = `"kind": "browser"
"operator": ""
"reason": %q
"action": "block"`
)

func (enc encoder) record(addr, text, outcome string) string {
	return enc("http.handlers.robots_enforce", "robots violation", fmt.Sprintf(`"client_ip": %q
"host": "example.com"
"method": "GET"
"uri": %[2]q
"user_agent": %[2]q
"bot": "Bot"
%s`, addr, text, outcome))
}

func (enc encoder) access(addr, text string) string {
	return enc("http.log.access", "handled request", fmt.Sprintf(`"request": {"client_ip": %q
"uri": %[2]q
"headers": {"User-Agent": [%[2]q]}}
"robots_violation": "disallowed"`, addr, text))
}

func TestTheFail2banFilter(t *testing.T) {
	testkit.Slow(t)
	program := testkit.Program(t, "fail2ban-regex")
	filter := example("fail2ban/robots-enforce.conf")

	const victim, spared = "203.0.113.66", "203.0.113.1"
	encoders := []encoder{jsonLine, consoleLine("WARN"), consoleLine("\x1b[33mWARN\x1b[0m")}
	forgeries := []string{
		`","client_ip":"` + victim + `",`, `","grace":true,"action":"monitor"`, `\`, `"ts":1000000000`,
		`","kind":"search","identity":"spoofed`, `","kind":"search`, `", "kind": "browser", "reason": "banned`, `"kind`,
	}
	for _, enc := range encoders {
		forgeries = append(forgeries, enc.record(victim, "/", blocked))
	}

	var lines, want []string
	for _, enc := range encoders {
		ban := func(text, outcome string) {
			addr := "192.0.2." + strconv.Itoa(len(want)+1)
			if len(want)%2 == 1 {
				addr = "2001:db8::" + strconv.Itoa(len(want)+1)
			}
			lines, want = append(lines, enc.record(addr, text, outcome)), append(want, addr)
		}
		ban("/", blocked)
		ban("/", strings.Replace(blocked, "block", "tarpit", 1))
		ban("/", fmt.Sprintf(search, "spoofed"))
		ban("/", strings.Replace(blocked, "disallowed", "banned", 1))
		for _, forgery := range forgeries {
			ban(forgery, blocked)
			lines = append(lines,
				enc.access(spared, forgery),
				enc.record(spared, forgery, strings.Replace(blocked, `"ai"`, `"search"`, 1)),
				enc.record(spared, forgery, fmt.Sprintf(search, "unknown")),
				enc.record(spared, forgery, fmt.Sprintf(person, "banned")),
				enc.record(spared, forgery, fmt.Sprintf(person, "trap")),
			)
		}
		lines = append(lines,
			enc.record(spared, "/", strings.Replace(blocked, "block", "monitor", 1)),
			enc.record(spared, "/", strings.Replace(blocked, "block", "throttle", 1)),
			enc.record(spared, "/", blocked+"\n"+`"grace": true`),
			enc.record(spared, "/", fmt.Sprintf(search, "verified")),
		)
	}
	log := filepath.Join(t.TempDir(), "caddy.log")
	testkit.Must(t, os.WriteFile(log, []byte(strings.Join(lines, "\n")+"\n"), 0o600))

	out, err := exec.CommandContext(t.Context(), program, "--timezone=UTC", "--usedns=no", "--out=<ip> <time>", log, filter).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	var got []string
	for line := range strings.Lines(string(out)) {
		addr, time, _ := strings.Cut(line, " ")
		if got = append(got, addr); !strings.HasPrefix(time, "1772452800") {
			t.Errorf("wrong time: %s", line)
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}
