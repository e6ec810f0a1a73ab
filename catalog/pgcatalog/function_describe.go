package pgcatalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/parser"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

func init() {
	const oid, text, boolean, integer = types.OID, types.Text, types.Bool, types.Int4
	overloads := func(name string, f func(*call) (string, error), signatures ...kinds) {
		for _, params := range signatures {
			asText.define(name, params, f)
		}
	}
	overloads("pg_get_expr", getExpression, kinds{types.NodeTree, oid}, kinds{types.NodeTree, oid, boolean})
	overloads("pg_get_viewdef", getView, kinds{oid}, kinds{oid, boolean}, kinds{oid, integer}, kinds{text}, kinds{text, boolean})
	overloads("pg_get_indexdef", getIndex, kinds{oid}, kinds{oid, integer, boolean})
	overloads("pg_get_constraintdef", getConstraint, kinds{oid}, kinds{oid, boolean})
	overloads("pg_get_ruledef", getRule, kinds{oid}, kinds{oid, boolean})
	overloads("pg_get_serial_sequence", getSequence, kinds{text, text})
	overloads("pg_get_function_result", ofRoutine(func(_ *scope, r *routine) string { return r.resultText() }), kinds{oid})
	overloads("pg_get_function_arguments", ofRoutine(func(_ *scope, r *routine) string { return r.argumentText(true) }), kinds{oid})
	overloads("pg_get_function_identity_arguments", ofRoutine(func(_ *scope, r *routine) string { return r.argumentText(false) }), kinds{oid})
	overloads("pg_get_functiondef", ofRoutine((*scope).definition), kinds{oid})
	overloads("oidvectortypes", listTypes, kinds{types.OIDVector})
	asText.define("format_type", kinds{oid, integer}, formatType, takesNulls)
	asName.define("pg_get_userbyid", kinds{oid}, getUser)

	// No OID is that of a trigger, a partitioned table or the like.
	absent := func(*call) (string, error) { return "", errNull }
	overloads("pg_get_triggerdef", absent, kinds{oid}, kinds{oid, boolean})
	overloads("pg_get_function_arg_default", absent, kinds{oid, integer})
	for _, name := range []string{"partkeydef", "partition_constraintdef", "statisticsobjdef", "statisticsobjdef_columns", "function_sqlbody"} {
		overloads("pg_get_"+name, absent, kinds{oid})
	}
	overloads("pg_tablespace_location", always(""), kinds{oid})
	asInt8.define("pg_stat_get_numscans", kinds{oid}, always[int64](0))

	overloads("obj_description", describeObject, kinds{oid}, kinds{oid, text})
	overloads("shobj_description", describeObject, kinds{oid, text})
	overloads("col_description", describeColumn, kinds{oid, integer})

	asBool.define("pg_table_is_visible", kinds{oid}, func(c *call) (bool, error) {
		o, err := c.relation(0)
		return err == nil && c.isVisible(o), err
	})
	asBool.define("pg_function_is_visible", kinds{oid}, isRoutineVisible)
	// These all lie in pg_catalog, which is always on the search path.
	for name, exists := range map[string]func(uint32) bool{
		"type":     func(oid uint32) bool { return typesByOID[oid] != nil },
		"operator": func(oid uint32) bool { return routines().byOID[oid] != nil },
		"collation": func(oid uint32) bool {
			return slices.ContainsFunc(collations, func(c reg) bool { return c.oid == oid })
		},
		"opclass":  isOperatorClass,
		"opfamily": isOperatorClass,
	} {
		asBool.define("pg_"+name+"_is_visible", kinds{oid}, func(c *call) (bool, error) { return true, pick(exists(c.oid(0)), nil, errNull) })
	}
	for _, name := range []string{"conversion", "statistics_obj", "ts_config", "ts_dict", "ts_parser", "ts_template"} {
		asBool.define("pg_"+name+"_is_visible", kinds{oid}, func(*call) (bool, error) { return false, errNull })
	}

	for _, object := range nameOrOID {
		asBool.define("pg_relation_is_publishable", kinds{object}, func(c *call) (bool, error) {
			_, err := c.relation(0)
			return false, err
		})
		asInt8.define("pg_relation_size", kinds{object}, relationSize(true, false))
		asInt8.define("pg_relation_size", kinds{object, text}, relationSize(true, false))
		asInt8.define("pg_table_size", kinds{object}, relationSize(true, false))
		asInt8.define("pg_indexes_size", kinds{object}, relationSize(false, true))
		asInt8.define("pg_total_relation_size", kinds{object}, relationSize(true, true))
		asInt8.define("pg_database_size", kinds{object}, func(c *call) (int64, error) {
			if _, err := c.database(0); err != nil {
				return 0, err
			}
			return c.size(c.relations())
		})
		asInt8.define("pg_tablespace_size", kinds{object}, func(c *call) (int64, error) {
			if c.isOID(0) && c.oid(0) == tablespaceOID || !c.isOID(0) && c.text(0) == "pg_default" {
				return c.size(c.relations())
			}
			return 0, sqlerr.New(sqlerr.UndefinedObject, "the only tablespace is pg_default")
		})
	}

	for _, measure := range typeMeasures {
		asInt4.define(measure.function, kinds{oid, integer}, func(c *call) (int64, error) {
			k, _ := types.KindByOID(c.oid(0))
			size, ok := measure.of(k.WithModifier(int32(c.int(1))))
			return int64(size), pick(ok, nil, errNull)
		})
	}
}

func getExpression(c *call) (string, error) {
	if c.flag(2) {
		return withoutOuterParentheses(c.text(0)), nil
	}
	return c.text(0), nil
}

// viewDefinition returns a view's query as it was written, framed as PostgreSQL frames it.
// It is empty for any other object, whose statement may hold credentials.
func viewDefinition(o *catalog.Object) string {
	if !hasQuery(o) {
		return ""
	}
	return " " + parser.QueryText(o.Definition) + ";"
}

func getView(c *call) (string, error) {
	o, err := c.relation(0)
	if err != nil {
		return "", err
	}
	return orNull(viewDefinition(o))
}

func keyNames(fields []types.Field) []string {
	return mapped(fields, func(f types.Field) string { return udf.QuoteIdentifier(f.Name) })
}

func (s *scope) relationName(o *catalog.Object, pretty bool) string {
	return pick(pretty, s.shortName, s.fullName)(o)
}

func (s *scope) indexDefinition(o *catalog.Object, pretty bool) string {
	return fmt.Sprintf("CREATE %sINDEX %s ON %s USING btree (%s)", pick(isKeyIndex(o), "UNIQUE ", ""), udf.QuoteIdentifier(o.Name),
		s.relationName(s.Get(o.On), pretty), strings.Join(keyNames(s.columns(o)), ", "))
}

func getIndex(c *call) (string, error) {
	o := c.relationByOID(c.oid(0))
	switch {
	case o == nil || o.Kind != catalog.Index:
		return "", errNull
	case len(c.args) == 1 || c.int(1) == 0:
		return c.indexDefinition(o, c.flag(2)), nil
	case c.int(1) < 0 || c.int(1) > int64(len(o.Key)):
		return "", nil
	}
	return keyNames(c.columns(o))[c.int(1)-1], nil
}

func getConstraint(c *call) (string, error) {
	o := c.byOID(c.oid(0), keyConstraintPart)
	if o == nil || !o.HasPrimaryKey() {
		return "", errNull
	}
	return "PRIMARY KEY (" + strings.Join(keyNames(c.columns(keyIndex(o))), ", ") + ")", nil
}

func getRule(c *call) (string, error) {
	o := c.byOID(c.oid(0), rulePart)
	if o == nil || !hasQuery(o) {
		return "", errNull
	}
	return "CREATE RULE \"_RETURN\" AS\n    ON SELECT TO " + c.relationName(o, c.flag(1)) + " DO INSTEAD " + viewDefinition(o), nil
}

func getSequence(c *call) (string, error) {
	o, err := c.relationNamed(c.text(0))
	if err == nil {
		err = requireColumn(o, c.text(1))
	}
	return "", pick(err == nil, errNull, err)
}

func ofRoutine(describe func(*scope, *routine) string) func(*call) (string, error) {
	return func(c *call) (string, error) {
		if r := c.routineByOID(c.oid(0)); r != nil {
			return describe(c.scope, r), nil
		}
		return "", errNull
	}
}

func getUser(c *call) (string, error) {
	if o := c.kindByOID(catalog.Role, c.oid(0)); o != nil {
		return o.Name, nil
	}
	return fmt.Sprintf("unknown (OID=%d)", c.oid(0)), nil
}

func typeName(oid uint32) string {
	if t := typesByOID[oid]; t != nil {
		return t.sqlName
	}
	return pick(oid == 0, "-", "???")
}

func formatType(c *call) (string, error) {
	if c.isNull(0) {
		return "", errNull
	}
	k, ok := types.KindByOID(c.oid(0))
	if !ok || c.isNull(1) {
		return typeName(c.oid(0)), nil
	}
	return k.WithModifier(int32(c.int(1))).String(), nil
}

func listTypes(c *call) (string, error) {
	oids := column.NewVector(types.OID.Type())
	column.AppendElements(oids, c.args[0].Bytes(c.row))
	return strings.Join(mapped(oids.Ints, func(oid int64) string { return typeName(uint32(oid)) }), ", "), nil
}

var catalogNames = map[uint32]string{
	pgClassOID: "pg_class", pgNamespaceOID: "pg_namespace", pgDatabaseOID: "pg_database", pgAuthIDOID: "pg_authid", pgProcOID: "pg_proc",
}

func describeObject(c *call) (string, error) {
	o := c.byOID(c.oid(0), 0)
	if o == nil || classOf(o) == 0 {
		return "", errNull
	}
	if len(c.args) > 1 && c.text(1) != catalogNames[classOf(o)] {
		return "", errNull
	}
	return orNull(o.Comments[0])
}

func describeColumn(c *call) (string, error) {
	o, err := c.relation(0)
	if err != nil {
		return "", err
	}
	return orNull(o.Comments[int(c.int(1))])
}

func (s *scope) size(relations []*catalog.Object) (total int64, _ error) {
	for _, o := range relations {
		_, bytes, err := s.measure(o)
		if err != nil {
			return 0, err
		}
		total += bytes
	}
	return total, nil
}

func relationSize(self, indexes bool) func(*call) (int64, error) {
	return func(c *call) (int64, error) {
		o, err := c.relation(0)
		switch {
		case err != nil:
			return 0, err
		case len(c.args) > 1 && oneOf(c.text(1), "fsm vm init"):
			return 0, nil
		case len(c.args) > 1 && c.text(1) != "main":
			return 0, sqlerr.Invalid("invalid fork name").WithHint(`Valid fork names are "main", "fsm", "vm", and "init".`)
		}
		return c.size(slices.Concat(pick(self, []*catalog.Object{o}, nil), pick(indexes, c.indexesOn(o), nil)))
	}
}
