// Command bench reproduces the figures in docs/benchmarks.md:
//
//	go run -C bench .
//
// Each round runs every contestant once, so that a slow spell of the machine hits them alike.
// It is a module of its own, to keep the peers out of robots_enforce's dependencies.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

// suite is the benchmarks of one package that match a pattern.
type suite struct{ dir, pattern, benchtime string }

var suites = []suite{
	{".", "Server", "1x"},
	{".", "Verdict", "300ms"},
	{"../integration", "Browser", "300ms"},
	{"../internal/respond/challenge", "Pass", "300ms"},
	{"../internal/agent", "Identify", "300ms"},
	{"../internal/respond/tarpit", "Held", "1x"},
	{"../internal/policy", "WorstCase", "300ms"},
}

// comparisons are the pairs whose ratio is reported.
var comparisons = [][2]string{
	{"Server/control", "Server/bare"},
	{"Server/one-line", "Server/bare"},
	{"Server/every-option", "Server/bare"},
	{"Server/challenge", "Server/bare"},
	{"Server/capacity", "Server/bare"},
	{"Server/every-option", "Server/regexp"},
	{"Server/refusals", "Server/bare-403"},
	{"Server/button", "Server/bare-button"},
	{"Server/download", "Server/bare-download"},
	{"Verdict/small/ours", "Verdict/small/temoto"},
	{"Verdict/medium/ours", "Verdict/medium/temoto"},
	{"Verdict/largest/ours", "Verdict/largest/temoto"},
	{"Identify/cached", "Identify/mileusna"},
	{"Identify/unseen", "Identify/mileusna"},
	{"Held/sleeping-handler", "Held/pit"},
	{"Browser/one_line", "Browser/bare_Caddy"},
	{"Browser/challenge", "Browser/bare_Caddy"},
	{"Browser/challenge,_handler_alone", "Browser/one_line,_handler_alone"},
	{"Browser/capacity", "Browser/bare_Caddy"},
	{"Browser/turned_away", "Browser/button"},
	{"Browser/every_option", "Browser/bare_Caddy"},
	{"Browser/every_option", "Browser/100000_bans"},
	{"Browser/every_option,_handler_alone", "Browser/100000_bans,_handler_alone"},
}

func main() {
	rounds := flag.Int("rounds", 9, "how often to run each contestant")
	only := flag.String("only", "", "a regular expression for the suites to run, such as Server, Verdict, Flood, Audit or Many")
	flag.Parse()
	if err := run(*rounds, regexp.MustCompile(*only)); err != nil {
		log.Fatal(err)
	}
}

func run(rounds int, only *regexp.Regexp) error {
	work, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	caddy := filepath.Join(work, "caddy")
	if err := command("..", "go", "build", "-o", caddy, "./cmd/caddy").Run(); err != nil {
		return err
	}

	var results results
	for _, s := range suites {
		if only.MatchString(s.pattern) {
			if err := s.run(rounds, caddy, &results); err != nil {
				return err
			}
		}
	}
	if results != nil {
		results.print()
	}

	for _, own := range []struct {
		name string
		cmd  *exec.Cmd
	}{
		{"Flood", command(".", "go", "test", "-run=^$", "-bench=Flood", "-benchtime=1x", "-timeout=20m")},
		{"Audit", command(".", "./audit.sh", caddy)},
		{"Redis", command("..", "go", "test", "./internal/store/redis", "-run=^$", "-bench=Redis", "-benchtime=1x")},
		{"Many", command("..", "go", "test", "./integration", "-run=^$", "-bench=Many|MillionAsks", "-benchtime=1x", "-timeout=20m")},
	} {
		if only.MatchString(own.name) {
			own.cmd.Env = append(os.Environ(), "CADDY="+caddy)
			if err := own.cmd.Run(); err != nil {
				return err
			}
		}
	}
	return nil
}

func command(dir, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, os.Stdout, os.Stderr
	return cmd
}

var resultLine = regexp.MustCompile(`(?m)^Benchmark(\S+?)(?:-\d+)?\s+\d+\s+([\d.]+) (\S+)`)

func (s suite) run(rounds int, caddy string, into *results) error {
	binary := filepath.Join(filepath.Dir(caddy), s.pattern)
	if err := command(s.dir, "go", "test", "-c", "-o", binary).Run(); err != nil {
		return err
	}
	for round := range rounds {
		log.Printf("%s, round %d of %d", s.pattern, round+1, rounds)
		cmd := exec.Command(binary, "-test.run=^$", "-test.bench="+s.pattern, "-test.benchtime="+s.benchtime)
		cmd.Dir, cmd.Env = s.dir, append(os.Environ(), "CADDY="+caddy, "CI=true") // CI turns a skip into a failure
		out, err := cmd.Output()
		if err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
		for _, m := range resultLine.FindAllStringSubmatch(string(out), -1) {
			value, _ := strconv.ParseFloat(m[2], 64)
			series := into.named(m[1])
			series.unit, series.values = m[3], append(series.values, value)
		}
	}
	return nil
}

type (
	results []*series
	series  struct {
		name, unit string
		values     []float64 // one for each round
	}
)

func (r *results) named(name string) *series {
	i := slices.IndexFunc(*r, func(s *series) bool { return s.name == name })
	if i < 0 {
		i, *r = len(*r), append(*r, &series{name: name})
	}
	return (*r)[i]
}

func (r *results) print() {
	fmt.Println("Medians, with the lower and upper quartile")
	for _, s := range *r {
		fmt.Printf("%-42s %s %s\n", s.name, spread(s.values, "%.0f"), s.unit)
	}
	fmt.Println("\nThe second's cost over the first's, round by round")
	for _, pair := range comparisons {
		var ratios []float64
		for round, first := range r.named(pair[0]).values {
			ratios = append(ratios, r.named(pair[1]).values[round]/first)
		}
		if ratios != nil {
			fmt.Printf("%-38s %-38s %s\n", pair[0], pair[1], spread(ratios, "%.3f"))
		}
	}
}

func spread(values []float64, verb string) string {
	sorted, n := slices.Sorted(slices.Values(values)), len(values)
	return fmt.Sprintf(verb+" ("+verb+" to "+verb+")", (sorted[(n-1)/2]+sorted[n/2])/2, sorted[n/4], sorted[n-1-n/4])
}
