# Each target installs what it needs into a venv of its own. They need only Python 3.10 to 3.14 and make.
#
#   make demo                  the whole graph in the built-in simulator
#   make test                  the suite; ARGS="-k lens" goes to pytest
#   make test ROS=kilted       the same on Kilted's rclpy
#   make test NUMPY=1.26       the same on NumPy 1.26 with OpenCV 4 (Python 3.10 to 3.12)
#   make lint                  ruff and mypy
#   make gazebo                Gazebo Harmonic from conda-forge, unless it is there; this one needs micromamba

# The ROS wheels and ONNX Runtime have no build for 3.15 yet, so an older Python may have to stand in for python3.
SUITS = -c 'import sys; sys.exit(not (3, 10) <= sys.version_info < (3, 15))' 2>/dev/null
PYTHON ?= $(shell for one in python3 python3.14 python3.13 python3.12 python3.11 python3.10 /usr/bin/python3; do \
  $$one $(SUITS) && break; done; echo $$one)
ROS := jazzy
NUMPY := 2
VENV := .venv$(if $(filter-out jazzy,$(ROS)),-$(ROS))$(if $(filter-out 2,$(NUMPY)),-numpy$(NUMPY))

EXTRA_jazzy := ros
EXTRA_kilted := kilted
EXTRA = $(or $(EXTRA_$(ROS)),$(error ROS must be jazzy or kilted, not $(ROS)))
PINS_2 := cat constraints.txt
PINS_1.26 := grep -vE '^(numpy|opencv)' constraints.txt; echo numpy==1.26.4; echo opencv-python-headless==4.11.0.86
PINS = $(or $(PINS_$(NUMPY)),$(error NUMPY must be 2 or 1.26, not $(NUMPY)))
# Most of torch and its like is never imported, so compiling all of it ahead would be wasted.
INSTALL = $(VENV)/bin/python -m pip install --quiet --no-compile --constraint $(VENV)/pins.txt --editable

# `v2r` looks for Gazebo here, from any venv. Only Gazebo's own scripts run on this environment's Python.
GAZEBO := $(or $(V2R_GAZEBO),$(or $(XDG_DATA_HOME),$(HOME)/.local/share)/v2r_nodes/gazebo)
GAZEBO_PACKAGES := python=3.11 gz-sim8=8.10 gz-math7-python=7.5 gz-transport14-python=14.1 gz-msgs11-python=11.1
FIND_GAZEBO = $(VENV)/bin/python -c 'from v2r_nodes.gazebo.install import find_gazebo; print(find_gazebo().prefix)'

# The venv brings its own ROS, which a sourced installation would shadow.
unexport PYTHONPATH AMENT_PREFIX_PATH COLCON_PREFIX_PATH RMW_IMPLEMENTATION ROS_DISTRO LD_LIBRARY_PATH
unexport _ROS_WHEELS_BOOTSTRAP_COMPLETE

.PHONY: demo test lint gazebo
.DELETE_ON_ERROR:

demo: $(VENV)/demo.done
	$(VENV)/bin/v2r demo $(ARGS)

test: $(VENV)/dev.done
	$(VENV)/bin/python -m pytest $(ARGS)

lint: $(VENV)/dev.done
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy v2r_nodes

gazebo: $(VENV)/demo.done
	@$(FIND_GAZEBO) >/dev/null 2>&1 || { \
	  command -v micromamba >/dev/null || { \
	    echo "Installing Gazebo needs micromamba, a single program. Put it on PATH and run this again:" >&2; \
	    echo "  https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2; exit 1; }; \
	  echo "Installing Gazebo into $(GAZEBO); it takes 3 GB."; \
	  micromamba $$(test -d "$(GAZEBO)/conda-meta" && echo install || echo create) --yes --quiet \
	    --prefix "$$(realpath -m "$(GAZEBO)")" --override-channels --channel conda-forge $(GAZEBO_PACKAGES); }
	@place=$$($(FIND_GAZEBO)) && echo "Gazebo is in $$place. Try: $(VENV)/bin/v2r gazebo --minutes 1"

$(VENV)/pins.txt: constraints.txt
	@$(PYTHON) $(SUITS) || { echo "Python 3.10 to 3.14 is needed; install one, or name it: make PYTHON=PATH" >&2; exit 1; }
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	($(PINS)) > $@

$(VENV)/demo.done: $(VENV)/pins.txt setup.py
	@echo "Installing into $(VENV); the first time takes a few minutes."
	$(INSTALL) ".[$(EXTRA)]"
	touch $@

$(VENV)/dev.done: $(VENV)/pins.txt setup.py
	@echo "Installing into $(VENV), with torch for the trainers' tests; the first time takes a few minutes."
	$(INSTALL) ".[$(EXTRA),train,dev]"
	touch $@ $(VENV)/demo.done
