#include "files/other_formats.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define READ_WITH(reader)                                                                                    \
    ", and axfold reads .npy files: read an array with " reader ", and write it with numpy.save"
#define CONVERT(what, reader)                                                                                \
    { what, READ_WITH(reader) }
#define UNPACK(what, command)                                                                                \
    { "compressed by " what, ": if it holds a .npy file, unpack it with " command }
#define AT(place, magic) place, magic, sizeof(magic) - 1

const char zarr_problem[] = "is a Zarr store" READ_WITH("zarr or xarray");

static const struct {
    size_t place;
    const char *magic;
    size_t length;
    other_format format;
} signatures[] = {
    {AT(0, "PK\3\4"),
     {"a zip archive", ", not .npy: if it is a .npz, use axf_npz_open, or in the command name an array as "
                       "FILE/TENSOR"}},
    {AT(0, "PK\5\6"), {"a zip archive (.npz) with nothing in it", ""}},
    {AT(0, "CDF\1"), CONVERT("a netCDF file", "netCDF4 or xarray")},
    {AT(0, "CDF\2"), CONVERT("a netCDF file", "netCDF4 or xarray")},
    {AT(0, "CDF\5"), CONVERT("a netCDF file", "netCDF4 or xarray")},
    {AT(0, "\x89HDF\r\n"), CONVERT("a netCDF-4 or HDF5 file", "xarray or h5py")},
    {AT(0, "\x0e\3\x13\1"), CONVERT("an HDF4 file", "pyhdf")},
    {AT(0, "GRIB"), CONVERT("a GRIB file", "cfgrib")},
    {AT(0, "MATLAB "), CONVERT("a MATLAB file", "scipy.io or h5py")},
    {AT(0, "SIMPLE  ="), CONVERT("a FITS file", "astropy")},
    {AT(0, "PAR1"), CONVERT("a Parquet file", "pyarrow")},
    {AT(0, "ARROW1"), CONVERT("an Arrow file", "pyarrow")},
    {AT(0, "GGUF"), CONVERT("a GGUF file", "gguf")},
    {AT(0, "II*\0"), CONVERT("a TIFF image", "tifffile")},
    {AT(0, "MM\0*"), CONVERT("a TIFF image", "tifffile")},
    {AT(0, "\x89PNG"), CONVERT("a PNG image", "Pillow")},
    {AT(0, "\xff\xd8\xff"), CONVERT("a JPEG image", "Pillow")},
    {AT(0, "\x80\2"), CONVERT("a Python pickle", "pickle or torch.load")},
    {AT(0, "\x80\3"), CONVERT("a Python pickle", "pickle")},
    {AT(0, "\x80\4"), CONVERT("a Python pickle", "pickle")},
    {AT(0, "\x80\5"), CONVERT("a Python pickle", "pickle")},
    {AT(0, "\x1f\x8b"), UNPACK("gzip", "gzip -dc")},
    {AT(0, "BZh"), UNPACK("bzip2", "bzip2 -dc")},
    {AT(0, "\3757zXZ"), UNPACK("xz", "xz -dc")},
    {AT(0, "\x28\xb5\x2f\xfd"), UNPACK("zstd", "zstd -dc")},
    {AT(0, "\4\"M\x18"), UNPACK("lz4", "lz4 -dc")},
    {AT(0, "version http"), {"a Git LFS pointer: fetch the file itself with git lfs pull", ""}},
};

/* The upper half of its header's length, and then JSON. The lower half could be taken for any signature. */
bool starts_as_safetensors(const unsigned char *bytes, size_t length) {
    return length > 8 && memcmp(bytes + 4, "\0\0\0\0{", 5) == 0;
}

bool starts_as_npy(const unsigned char *bytes, size_t length) {
    return length >= 6 && memcmp(bytes, "\x93NUMPY", 6) == 0;
}

/* With a member, or with the end of an empty list. */
bool starts_as_zip(const unsigned char *bytes, size_t length) {
    return length >= 4 && (memcmp(bytes, "PK\3\4", 4) == 0 || memcmp(bytes, "PK\5\6", 4) == 0) &&
           !starts_as_safetensors(bytes, length);
}

const other_format *format_of_contents(const unsigned char *bytes, size_t length) {
    static const other_format safetensors = {
        "a safetensors file",
        ", not .npy: use axf_safetensors_open, or in the command name a tensor as FILE/TENSOR"};
    if (starts_as_safetensors(bytes, length))
        return &safetensors;
    for (size_t at = 0; at < COUNT_OF(signatures); at++)
        if (signatures[at].place + signatures[at].length <= length &&
            memcmp(bytes + signatures[at].place, signatures[at].magic, signatures[at].length) == 0)
            return &signatures[at].format;
    return NULL;
}

const char *kind_of_contents(const unsigned char *bytes, size_t length) {
    const other_format *other = format_of_contents(bytes, length);
    return other ? other->what : starts_as_npy(bytes, length) ? "a .npy file" : length == 0 ? "empty" : NULL;
}

bool is_zarr_store(int folder) {
    static const char *const marks[] = {"zarr.json", ".zarray", ".zgroup", ".zmetadata"};
    for (size_t at = 0; at < COUNT_OF(marks); at++)
        if (faccessat(folder, marks[at], F_OK, 0) == 0)
            return true;
    return false;
}
