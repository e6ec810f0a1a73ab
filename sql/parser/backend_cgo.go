//go:build cgo

package parser

import libpg "github.com/pganalyze/pg_query_go/v6/parser"

type backendError = libpg.Error

func backendScan(text string) ([]byte, error)  { return libpg.ScanToProtobuf(text) }
func backendParse(text string) ([]byte, error) { return libpg.ParseToProtobuf(text) }
