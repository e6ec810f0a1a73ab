// Package clients drives real PostgreSQL clients against Headwater and PostgreSQL side by side,
// and demands that they get the same from both. It has only tests, and is not offered as a Go API.
package clients
