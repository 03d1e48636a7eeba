// Package adminapi is the module's routes and answers in Caddy's admin API. They are a public format.
package adminapi

import (
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/activity"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond/capacity"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store"
)

// The routes. After BansPath and a slash, a POST bans an address, and a DELETE lifts the bans on an address or a prefix.
const (
	StatusPath = "/robots_enforce/status"
	BansPath   = "/robots_enforce/bans"
)

// BanFor is the query parameter that says how long a new ban lasts.
const BanFor = "for"

// Status is the answer at StatusPath.
type Status struct {
	// Version is the module's.
	Version string         `json:"version"`
	Sites   []Site         `json:"sites,omitempty"`
	Pools   []Pool         `json:"pools,omitempty"`
	Files   []File         `json:"files"`
	Stores  []store.Status `json:"stores"`
	// Warnings is what weakens enforcement, and is about no one file or store.
	Warnings []string `json:"warnings,omitempty"`
}

// Site is the last minutes of one use of the directive.
type Site struct {
	Site   string `json:"site"`
	Action string `json:"action"`
	activity.Summary
}

// Pool is a pool of capacity as it is now.
type Pool struct {
	Pool     string `json:"pool"`
	Capacity int    `json:"capacity"`
	InFlight int    `json:"in_flight"`
	Queued   int    `json:"queued"`
	Longest  []Hold `json:"longest,omitempty"`
}

// Hold is a path that has lately held a place for long.
type Hold struct {
	Path    string  `json:"path"`
	Seconds float64 `json:"seconds"`
}

// PoolOf describes a pool.
func PoolOf(name string, size int, stats capacity.Stats) Pool {
	pool := Pool{Pool: name, Capacity: size, InFlight: stats.InFlight}
	for _, lane := range stats.Lanes {
		pool.Queued += lane.Queued
	}
	for _, hold := range stats.Longest {
		pool.Longest = append(pool.Longest, Hold{hold.Path, hold.Held.Seconds()})
	}
	return pool
}

// File is the robots.txt that one use of the directive enforces for one host.
type File struct {
	source.Status
	Listen []string `json:"listen"`
	Action string   `json:"action"`
}

// Bans is the answer at BansPath.
type Bans struct {
	Bans []store.Ban `json:"bans"`
}

// Banned is the answer to adding a ban.
type Banned struct {
	Banned store.Ban `json:"banned"`
}

// Lifted is the answer to lifting bans.
type Lifted struct {
	Lifted string `json:"lifted"` // the address or the prefix
	Count  int    `json:"count"`  // of addresses that were banned
}
