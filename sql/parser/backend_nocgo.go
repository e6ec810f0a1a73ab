//go:build !cgo

package parser

import libpg "github.com/wasilibs/go-pgquery/parser"

type backendError = libpg.Error

func backendScan(text string) ([]byte, error)  { return libpg.ScanToProtobuf(text) }
func backendParse(text string) ([]byte, error) { return libpg.ParseToProtobuf(text) }
