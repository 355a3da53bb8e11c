# shellcheck shell=sh
# Source this to use the tools that scripts/install-test-tools took from conda-forge.

WAVELIFT_TOOLS=${WAVELIFT_TOOLS:-$HOME/.cache/wavelift-tools}
if [ -d "$WAVELIFT_TOOLS/layers" ]; then
    export PATH="$WAVELIFT_TOOLS/bin:$WAVELIFT_TOOLS/lib/dotnet:$PATH" DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1
    VK_DRIVER_FILES=$WAVELIFT_TOOLS/share/vulkan/icd.d/lvp_icd.$(uname -m).json
    export VK_DRIVER_FILES VK_LAYER_PATH="$WAVELIFT_TOOLS/layers"
fi
