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

const missingPrefixes = `approx_ array_ covar_ has_ json_ jsonb_ justify_ make_ percentile_ pg_ quote_ regexp_ regr_ sha string_ to_`

const missingNames = `
	acos age ascii asin atan bit_and bit_length bit_or bit_xor cardinality chr clock_timestamp col_description
	concat_ws convert_from convert_to corr cosh cot cume_dist current_schemas current_setting current_time decode
	dense_rank div encode factorial first_value format format_type gcd gen_random_uuid generate_series
	generate_subscripts initcap isfinite lag last_value lcm lead localtime lpad md5 mode nextval nth_value ntile
	num_nonnulls num_nulls obj_description overlay percent_rank rank reverse row_number row_to_json rpad scale
	set_config similar_to_escape sinh statement_timestamp tanh timeofday translate trim_scale txid_current unnest
	width_bucket
	cumulate session explain_prediction feature_importance first forecast last model_rules predict_proba`
