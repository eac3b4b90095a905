#include "files/endings.h"

#include <string.h>
#include <strings.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Endings that promise no format, such as .bin, .dat and .tmp, are not here. */
static const struct {
    const char *format;
    const char *endings[4];
} names[] = {
    {"netCDF", {"nc", "nc4", "cdf", "netcdf"}},
    {"HDF", {"h5", "hdf5", "hdf", "he5"}},
    {"Zarr", {"zarr"}},
    {"GRIB", {"grib", "grib2", "grb", "grb2"}},
    {"MATLAB", {"mat"}},
    {"FITS", {"fits"}},
    {"NIfTI", {"nii"}},
    {"Parquet", {"parquet"}},
    {"Arrow", {"arrow", "feather"}},
    {"safetensors", {"safetensors"}},
    {"PyTorch", {"pt", "pth"}},
    {"GGUF", {"gguf"}},
    {"ONNX", {"onnx"}},
    {"pickle", {"pkl", "pickle"}},
    {"Excel", {"xlsx", "xls"}},
    {"text", {"csv", "tsv", "txt", "json"}},
    {"an image", {"png", "jpg", "jpeg"}},
    {"TIFF", {"tif", "tiff"}},
    {"an archive", {"npz", "zip", "tar", "tgz"}},
    {"compressed data", {"gz", "bz2", "xz", "zst"}},
    {"compressed data", {"lz4"}},
};

const char *format_of_name(const char *path) {
    const char *dot = strrchr(path, '.');
    for (size_t at = 0; dot && at < COUNT_OF(names); at++)
        for (size_t ending = 0; ending < COUNT_OF(names[at].endings) && names[at].endings[ending]; ending++)
            if (strcasecmp(dot + 1, names[at].endings[ending]) == 0)
                return names[at].format;
    return NULL;
}
