package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
)

// Endpoint says where a running Caddy's admin API is, as the flags of Caddy's own commands do.
type Endpoint struct{ Address, Config, Adapter string }

// Admin sends a request to the admin API. A status of 400 or more is an error.
type Admin func(where Endpoint, method, path string) (*http.Response, error)

// AdminCommands returns the commands that talk to a running Caddy.
func AdminCommands(admin Admin) []*cobra.Command {
	return []*cobra.Command{statusCommand(admin), bansCommand(admin)}
}

// adminCall is a command's way to the admin API and to its output.
type adminCall struct {
	cmd    *cobra.Command
	admin  Admin
	where  Endpoint
	output *format
}

func addAdminFlags(cmd *cobra.Command, admin Admin) *adminCall {
	c := &adminCall{cmd: cmd, admin: admin, output: addFormatFlag(cmd, formatText, formatJSON)}
	cmd.Flags().StringVar(&c.where.Address, "address", "", "the admin API's `address`, if it is not the default")
	cmd.Flags().StringVarP(&c.where.Config, "config", "c", "", "a config `file` to take that address from")
	cmd.Flags().StringVarP(&c.where.Adapter, "adapter", "a", "", "the `name` of that file's adapter")
	return c
}

// show makes a request and prints its answer.
func show[Answer any](c *adminCall, method, path string, writeText func(io.Writer, Answer)) error {
	resp, err := c.admin(c.where, method, path)
	if err != nil {
		return explain(err)
	}
	defer resp.Body.Close()
	var answer Answer
	if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil {
		return fmt.Errorf("reading the admin API's answer: %w", err)
	}
	if *c.output == formatJSON {
		return writeJSON(c.cmd.OutOrStdout(), answer)
	}
	table := tabwriter.NewWriter(c.cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	writeText(table, answer)
	return table.Flush()
}

// explain gives the API's own message, which Caddy's client wraps as JSON, or else a hint.
func explain(err error) error {
	var answer struct{ Error string }
	if _, body, ok := strings.Cut(err.Error(), "{"); ok && json.Unmarshal([]byte("{"+body), &answer) == nil {
		return errors.New(answer.Error)
	}
	return fmt.Errorf("%w\nIs Caddy running, with this module and its admin API? See --address and --config", err)
}

func writeRow(w io.Writer, cells ...string) {
	for i, cell := range cells {
		cells[i] = printable.String(cell)
	}
	fmt.Fprintln(w, strings.Join(cells, "\t"))
}
