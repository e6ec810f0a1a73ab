package parser

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

func (c *converter) copyOut(s *pg.CopyStmt) *ast.CopyOut {
	out := &ast.CopyOut{Format: c.copyFormat(s)}
	if s.Query != nil {
		out.Source = c.subquery(s.Query)
	} else {
		out.Source = selectFrom(c.tableRef(s.Relation).Name, words(s.Attlist))
	}
	return out
}

// copyFormat checks that s copies to the client, and converts its options. The
// grammar gives the old syntax and the new the same nodes.
func (c *converter) copyFormat(s *pg.CopyStmt) ast.CopyFormat {
	switch {
	case s.IsFrom:
		c.refuse(c.find(pg.Token_FROM), "COPY FROM", "Use INSERT, or read the file through CREATE SOURCE ... WITH (connector = 'file').")
	case s.IsProgram, s.Filename != "", c.find(pg.Token_TO, pg.Token_SCONST) != 0 && c.find(pg.Token_STDOUT) == 0:
		c.refuse(c.find(pg.Token_TO), "COPY to a file or program", `Use COPY ... TO STDOUT, \copy in psql, or CREATE SINK.`)
	}

	format := ast.CopyFormat{Delimiter: '\t', Null: `\N`}
	given := map[string]*pg.DefElem{}
	for _, node := range s.Options {
		option := node.GetDefElem()
		if given[option.Defname] != nil {
			c.failf(c.pos(option.Location), sqlerr.SyntaxError, "conflicting or redundant options")
		}
		given[option.Defname] = option
	}
	// The format comes first, since it sets the defaults of the others.
	if option := given["format"]; option != nil {
		switch name := c.copyValue(option); name {
		case "text":
		case "csv":
			format = ast.CopyFormat{CSV: true, Delimiter: ','}
		case "binary":
			c.refuse(c.pos(option.Location), "binary COPY", "Use FORMAT text or FORMAT csv.")
		default:
			c.failf(c.pos(option.Location), sqlerr.InvalidParameterValue, "COPY format %q not recognized", name)
		}
	}
	for _, node := range s.Options {
		c.copyOption(&format, node.GetDefElem())
	}
	if strings.IndexByte(format.Null, format.Delimiter) >= 0 {
		option := given["null"]
		if option == nil {
			option = given["delimiter"]
		}
		c.failf(c.pos(option.GetLocation()), sqlerr.InvalidParameterValue, "COPY delimiter character must not appear in the NULL specification")
	}
	return format
}

func (c *converter) copyOption(format *ast.CopyFormat, option *pg.DefElem) {
	pos := c.pos(option.Location)
	switch option.Defname {
	case "format":
	case "header":
		format.Header = c.copyFlag(option)
	case "delimiter":
		format.Delimiter = c.copyDelimiter(option, format.CSV)
	case "null":
		format.Null = c.copyValue(option)
		if strings.ContainsAny(format.Null, "\r\n") {
			c.failf(pos, sqlerr.InvalidParameterValue, "COPY null representation cannot use newline or carriage return")
		}
		if format.CSV && strings.Contains(format.Null, `"`) {
			c.failf(pos, sqlerr.InvalidParameterValue, "CSV quote character must not appear in the NULL specification")
		}
	case "encoding":
		if name := strings.ToLower(c.copyValue(option)); name != "utf8" && name != "utf-8" {
			c.refuse(pos, "COPY in an encoding other than UTF8", "Leave ENCODING out, and convert the output afterwards.")
		}
	case "quote", "escape":
		if !format.CSV || c.copyValue(option) != `"` {
			c.refuse(pos, "changing how COPY quotes values", "Use FORMAT csv, which quotes and escapes with a double quote.")
		}
	case "force_quote", "force_not_null", "force_null", "freeze", "default", "on_error", "log_verbosity":
		c.refuse(pos, "COPY option "+strings.ToUpper(option.Defname), copyOptionsHint)
	default:
		c.fail(pos, sqlerr.New(sqlerr.SyntaxError, "option %q not recognized", option.Defname).WithHint(copyOptionsHint))
	}
}

const copyOptionsHint = "The options of COPY are FORMAT, HEADER, DELIMITER and NULL."

func (c *converter) copyDelimiter(option *pg.DefElem, csv bool) byte {
	pos, value := c.pos(option.Location), c.copyValue(option)
	if len(value) != 1 {
		c.refuse(pos, "a COPY delimiter that is not a single one-byte character", "Choose a delimiter such as ',' or '|'.")
		return 0
	}
	// In the text format a backslash before these would start an escape sequence.
	reserved := "\r\n\\.abcdefghijklmnopqrstuvwxyz0123456789"
	if csv {
		reserved = "\r\n\""
	}
	if strings.Contains(reserved, value) {
		c.failf(pos, sqlerr.InvalidParameterValue, "COPY delimiter cannot be %q", value)
	}
	return value[0]
}

func (c *converter) copyFlag(option *pg.DefElem) bool {
	if option.Arg == nil {
		return true
	}
	switch strings.ToLower(c.copyValue(option)) {
	case "true", "on", "1":
		return true
	case "false", "off", "0":
	default:
		c.failf(c.pos(option.Location), sqlerr.SyntaxError, "%s requires a Boolean value", option.Defname)
	}
	return false
}

func (c *converter) copyValue(option *pg.DefElem) string {
	switch arg := option.Arg.GetNode().(type) {
	case *pg.Node_String_:
		return arg.String_.Sval
	case *pg.Node_Boolean:
		return strconv.FormatBool(arg.Boolean.Boolval)
	case *pg.Node_Integer:
		return strconv.Itoa(int(arg.Integer.Ival))
	case *pg.Node_Float:
		return arg.Float.Fval
	}
	c.failf(c.pos(option.Location), sqlerr.SyntaxError, "%s requires a parameter", option.Defname)
	return ""
}
