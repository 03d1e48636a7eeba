package cli

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// level is how much a finding of lint matters.
type level string

const (
	levelDanger level = "danger"
	levelRepair level = "repair"
	levelFixed  level = "fixed"
	levelDoubt  level = "doubt"
	levelNote   level = "note"
)

var levels = map[robotstxt.Level]level{
	robotstxt.Mended: levelRepair, robotstxt.Unmended: levelRepair,
	robotstxt.Doubt: levelDoubt, robotstxt.Note: levelNote,
}

type lintReport struct {
	File     string        `json:"file"`
	Findings []lintFinding `json:"findings"`
}

type lintFinding struct {
	Line    int    `json:"line"`
	Level   level  `json:"level"`
	Message string `json:"message"`
}

func lintCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lint [--fix] FILE",
		Short: "Report the mistakes, doubts and dangers in a robots.txt",
		Long:  "Report the mistakes, doubts and dangers in a robots.txt: a file, an http(s) URL, or - for standard input.",
		Args:  cobra.ExactArgs(1),
	}
	fix := cmd.Flags().Bool("fix", false, "repair the mistakes in place")
	output := addFormatFlag(cmd, formatText, formatJSON)
	newPolicy := addPolicyFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		place := args[0]
		isFile := place != "-" && !isURL(place)
		if *fix && !isFile {
			return errors.New("--fix needs a file to write to")
		}
		p, err := newPolicy()
		if err != nil {
			return err
		}
		text, err := readRobots(cmd, place)
		if err != nil {
			return err
		}
		if !isFile {
			text = p.OwnText(text) // the owner cannot edit the lines that the module added
		}

		full := robotstxt.Repair(text)
		report := lintReport{shown(place), append(dangers(p, text, full), joinedGroupDangers(text, full)...)}
		findings := p.Version(text).Findings
		if *fix {
			findings = full.Findings
			if !bytes.Equal(full.Text, text) {
				if err := replaceFile(place, full.Text); err != nil {
					return err
				}
			}
		}
		for _, f := range findings {
			found := lintFinding{f.Line, levels[f.Level], f.Message}
			if *fix && f.Level == robotstxt.Mended {
				found.Level = levelFixed
			}
			report.Findings = append(report.Findings, found)
		}
		return report.write(cmd, *output)
	}
	return cmd
}

func (r lintReport) write(cmd *cobra.Command, output format) error {
	if output == formatJSON {
		if err := writeJSON(cmd.OutOrStdout(), r); err != nil {
			return err
		}
	} else {
		for _, f := range r.Findings {
			fmt.Fprintln(cmd.OutOrStdout(), printable.String(fmt.Sprintf("%s:%d: %s: %s", r.File, f.Line, f.Level, f.Message)))
		}
	}
	if slices.ContainsFunc(r.Findings, func(f lintFinding) bool { return f.Level != levelFixed }) {
		return errFindings
	}
	return nil
}

const onceRepaired = "once the file is repaired, "

var majorEngines = []string{"Googlebot", "bingbot", "Applebot", "DuckDuckBot", "YandexBot", "Baiduspider"}

// dangers reports the lines that, once the file is repaired, shut a major search engine out of the home page.
func dangers(p *policy.Policy, text []byte, repaired *robotstxt.Repaired) []lintFinding {
	before, v := p.Verbatim(text), p.Verbatim(repaired.Text)
	when := onceRepaired
	shutOut := map[int][]string{}
	rules := map[int]robotstxt.Rule{}
	for _, name := range majorEngines {
		engine, _ := p.Named(name)
		rule := p.Rule(v, policy.Query{Client: engine, Target: "/", Star: true}).Rule
		if !rule.Disallow {
			continue
		}
		rules[rule.Line] = rule
		shutOut[rule.Line] = append(shutOut[rule.Line], name)
		if p.Rule(before, policy.Query{Client: engine, Target: "/", Star: true}).Disallows() {
			when = ""
		}
	}
	found := []lintFinding{}
	for _, line := range slices.Sorted(maps.Keys(rules)) {
		found = append(found, lintFinding{
			repaired.SourceLine(line), levelDanger,
			fmt.Sprintf("%s%q shuts %s out of %s", when, rules[line], strings.Join(shutOut[line], ", "), extentOf(rules[line])),
		})
	}
	return found
}

// joinedGroupDangers reports a group without rules that Google joins to a later one which disallows
// the home page. The handler does not read the file so, but Google stays away by itself.
func joinedGroupDangers(text []byte, repaired *robotstxt.Repaired) []lintFinding {
	const google = "Googlebot"
	file := robotstxt.Parse(repaired.Text)
	rule := file.MatchLikeGoogle(google, "/")
	if repaired.HTML || !rule.Disallow || !file.Allowed(google, "/") {
		return nil
	}
	when := onceRepaired
	if robotstxt.Parse(text).MatchLikeGoogle(google, "/").Disallow {
		when = ""
	}
	return []lintFinding{{
		repaired.SourceLine(rule.Line), levelDanger,
		fmt.Sprintf(`%s%q shuts %s out of %s, because its own group above has no rules and Google joins the two; end that group with an empty "Disallow:"`,
			when, rule, google, extentOf(rule)),
	}}
}

func extentOf(rule robotstxt.Rule) string {
	if strings.HasSuffix(rule.Pattern, "/$") {
		return "the home page"
	}
	return "the whole site"
}

// replaceFile writes text in place of a file, so that a reader sees the old text or the new, never a part.
func replaceFile(path string, text []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	tmp, err := os.CreateTemp(filepath.Dir(path), ".robots-*")
	if err != nil {
		return err
	}
	defer os.Remove(tmp.Name())
	_, err = tmp.Write(text)
	if err := errors.Join(err, keepOwner(tmp, info), tmp.Chmod(info.Mode().Perm()), tmp.Sync(), tmp.Close()); err != nil {
		return err
	}
	return os.Rename(tmp.Name(), path)
}
