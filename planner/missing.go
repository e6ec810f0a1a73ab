package planner

import (
	"slices"
	"strings"
)

// missingFunction reports whether a function that we lack is PostgreSQL's or part
// of our own language. Calling one is unsupported SQL, rather than a misspelling.
func missingFunction(name string) bool {
	return slices.Contains(strings.Fields(missingNames), name) ||
		slices.ContainsFunc(strings.Fields(missingPrefixes), func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

const missingPrefixes = `approx_ array_ covar_ has_ json_ jsonb_ make_ percentile_ pg_ quote_ regexp_ regr_ sha string_ to_`

const missingNames = `
	acosh asinh atanh bit_and bit_or bit_xor cardinality col_description corr cume_dist current_schemas
	current_setting current_time dense_rank factorial first_value format_type gen_random_uuid generate_series
	generate_subscripts lag last_value lead localtime min_scale mode nextval nth_value ntile obj_description
	percent_rank rank row_number row_to_json set_config timeofday txid_current unnest
	cumulate session explain_prediction feature_importance first forecast last model_rules predict_proba`
