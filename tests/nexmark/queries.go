package nexmark

import (
	_ "embed"
	"strings"
)

//go:embed nexmark.sql
var script string

// Section is a named part of a script of SQL.
type Section struct {
	Name string
	// Marks is what follows the name in the heading.
	Marks string
	// SQL lacks its last semicolon.
	SQL string
}

// Sections are those of nexmark.sql: the sources and the queries.
var Sections = ParseSections(script)

// ParseSections cuts a script at each line of the form "-- name: NAME [MARKS]".
func ParseSections(text string) []Section {
	var sections []Section
	for _, part := range strings.Split(text, "\n-- name: ")[1:] {
		heading, sql, _ := strings.Cut(part, "\n")
		name, marks, _ := strings.Cut(heading, " ")
		sections = append(sections, Section{name, marks, strings.TrimSuffix(strings.TrimSpace(sql), ";")})
	}
	return sections
}
