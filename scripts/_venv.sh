# shellcheck shell=sh
# Sourced by the scripts beside it, from the top of the checkout.

# Usage: make_venv FOLDER. It takes $PYTHON, or else the first Python 3.11+ on PATH.
make_venv() {
	for python in ${PYTHON:-python3 python python3.13 python3.12 python3.11}; do
		if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
			"$python" -m venv "$1"
			return
		fi
	done
	echo "error: Python 3.11 or later is needed; put it on PATH, or name it in PYTHON" >&2
	return 1
}
