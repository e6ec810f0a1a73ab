// Package streaming tests what whole workloads promise: the Nexmark queries give
// the batch answer, readers never see half of a change, and a change costs the
// same however many rows are stored. It is not offered as a Go API.
package streaming
